// The steps of frontends/folding.py that visit every node. _core.pyi says what each gives.
#include "python/nodes.hpp"
#include "python/terms.hpp"

namespace maskwright::python {
namespace {

using Nodes = Objects;

// Counts towards Python's limit on recursion, and so raises RecursionError.
struct Deeper {
  Deeper() {
    if (Py_EnterRecursiveCall(" in a grammar")) throw nb::python_error();
  }
  ~Deeper() { Py_LeaveRecursiveCall(); }
};

bool is_sequence(nb::handle node) { return node.type().is(names().Sequence); }
bool is_choice(nb::handle node) { return node.type().is(names().Choice); }
bool is_no_match(nb::handle node) { return node.is(names().NO_MATCH); }
Nodes items_of(nb::handle node) { return listed(field(node, names().items)); }

// As the class would make it, without running its `__init__`.
nb::object make_node(nb::handle type, std::initializer_list<std::pair<nb::handle, nb::handle>> fields) {
  nb::object node = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  for (const auto& [name, value] : fields) nb::setattr(node, name, value);
  return node;
}

nb::object holding(nb::handle type, const Nodes& items, nb::handle if_none) {
  if (items.size() < 2) return items.empty() ? nb::borrow(if_none) : items[0];
  return make_node(type, {{names().items, tuple_of(items)}});
}

// Null unless the node is regular.
nb::object term_of(nb::handle node) {
  if (node.type().is(names().Terminal)) return is_set(node, names().escaped) ? nb::object() : field(node, names().term);
  return nb::borrow(node.is(names().NO_TEXT) ? empty_term : is_no_match(node) ? nothing_term : nb::handle());
}

nb::object node_of(nb::handle term) {
  if (term.is(empty_term) || term.is(nothing_term)) {
    return nb::borrow(term.is(empty_term) ? names().NO_TEXT : names().NO_MATCH);
  }
  return make_node(names().Terminal, {{names().term, term}, {names().escaped, Py_False}});
}

// The nodes, with the items of those of one type in their place.
Nodes spliced(const Nodes& nodes, nb::handle type) {
  Nodes flat;
  flat.reserve(2 * nodes.size());
  for (const nb::object& node : nodes) {
    if (!node.type().is(type)) {
      flat.push_back(node);
      continue;
    }
    for (const nb::handle item : field(node, names().items)) flat.push_back(nb::borrow(item));
  }
  return flat;
}

nb::object sequence(const Nodes& nodes) {
  Nodes kept, run;  // The last node that is kept stands for the run of terms.
  auto end_run = [&] {
    if (run.size() > 1) kept.back() = node_of(concat(run));
    run.clear();
  };
  for (nb::object& node : spliced(nodes, names().Sequence)) {
    if (is_no_match(node)) return std::move(node);
    if (nb::object term = term_of(node); term.is_valid()) {
      run.push_back(std::move(term));
    } else {
      end_run();
    }
    if (run.size() < 2) kept.push_back(std::move(node));
  }
  end_run();
  return holding(names().Sequence, kept, names().NO_TEXT);
}

nb::object choice(const Nodes& nodes, bool factors = true);

nb::object head_of(const nb::object& way) { return is_sequence(way) ? nb::object(field(way, names().items)[0]) : way; }

// Of ways with the same head.
nb::object factored(const Nodes& ways) {
  Nodes rests;
  for (const nb::object& way : ways) {
    const Nodes items = is_sequence(way) ? items_of(way) : Nodes{way};
    rests.push_back(sequence({items.begin() + 1, items.end()}));
  }
  return sequence({head_of(ways[0]), choice(rests, false)});
}

nb::object choice(const Nodes& nodes, bool factors) {
  Nodes terms;
  std::vector<Nodes> alike;
  std::unordered_map<PyObject*, std::size_t> by_head;
  for (nb::object& way : spliced(nodes, names().Choice)) {
    if (nb::object term = term_of(way); term.is_valid()) {
      terms.push_back(std::move(term));
      continue;
    }
    const auto [entry, is_new] = by_head.try_emplace(factors ? head_of(way).ptr() : way.ptr(), alike.size());
    (is_new ? alike.emplace_back() : alike[entry->second]).push_back(std::move(way));
  }
  Nodes kept;
  for (const Nodes& ways : alike) kept.push_back(factors && ways.size() > 1 ? factored(ways) : ways[0]);
  if (!terms.empty()) kept.push_back(node_of(either(terms)));
  return holding(names().Choice, kept, names().NO_MATCH);
}

bool has_counts(nb::handle least, nb::handle most, int wanted_least, int wanted_most) {
  return least.equal(nb::int_(wanted_least)) && most.equal(nb::int_(wanted_most));
}

nb::object repeated(nb::handle node, nb::handle least, nb::handle most) {
  if (const nb::object term = term_of(node); term.is_valid()) return node_of(names().repeat_term(term, least, most));
  if (has_counts(least, most, 1, 1)) return nb::borrow(node);
  return make_node(names().Repeat, {{names().item, node}, {names().least, least}, {names().most, most}});
}

struct Halves {
  nb::object beside, others;
};

Halves split(const nb::object& node, nb::handle rule, bool at_end) {
  const nb::object no_text = nb::borrow(names().NO_TEXT), no_match = nb::borrow(names().NO_MATCH);
  if (node.is(rule)) return {no_text, no_match};
  const Deeper deeper;
  if (node.type().is(names().Repeat) && has_counts(field(node, names().least), field(node, names().most), 0, 1)) {
    const Halves inner = split(field(node, names().item), rule, at_end);
    if (!is_no_match(inner.beside)) return {inner.beside, choice({inner.others, no_text})};
  } else if (is_choice(node)) {
    Nodes besides, others;
    for (const nb::object& way : items_of(node)) {
      const Halves inner = split(way, rule, at_end);
      besides.push_back(inner.beside);
      others.push_back(inner.others);
    }
    if (!std::all_of(besides.begin(), besides.end(), is_no_match)) return {choice(besides), choice(others)};
  } else if (Nodes items = is_sequence(node) ? items_of(node) : Nodes(); !items.empty()) {
    nb::object& outer = at_end ? items.back() : items.front();
    const Halves inner = split(outer, rule, at_end);
    auto with = [&](const nb::object& part) {
      outer = part;
      return sequence(items);
    };
    if (!is_no_match(inner.beside)) return {with(inner.beside), with(inner.others)};
  }
  return {no_match, node};
}

nb::object rewrite(nb::handle node, const nb::dict& done, nb::handle other) {
  const nb::handle type = node.type();
  if (type.is(names().Terminal)) return nb::borrow(node);
  if (PyObject* known = PyDict_GetItem(done.ptr(), node.ptr())) return nb::borrow(known);
  if (type.is(names().Rule)) return nb::borrow(node);
  const Deeper deeper;
  nb::object made;
  if (is_sequence(node) || is_choice(node)) {
    Nodes items = items_of(node);
    for (nb::object& item : items) item = rewrite(item, done, other);
    made = is_sequence(node) ? sequence(items) : choice(items);
  } else if (type.is(names().Repeat)) {
    const nb::object item = rewrite(field(node, names().item), done, other);
    made = repeated(item, field(node, names().least), field(node, names().most));
  } else {
    made = other(node);
  }
  done[node] = made;
  return made;
}

// The plain rules that a rule names, in a fixed order.
Nodes callees_of(nb::handle rule, nb::handle deferred) {
  Nodes found, pending = {field(rule, names().body)};
  std::unordered_set<PyObject*> seen;
  while (!pending.empty()) {
    const nb::object node = std::move(pending.back());
    pending.pop_back();
    const nb::handle type = node.type();
    if (type.is(names().Terminal) || !seen.insert(node.ptr()).second) continue;
    if (type.is(names().Rule)) {
      found.push_back(node);
    } else if (is_sequence(node) || is_choice(node)) {
      for (const nb::handle item : field(node, names().items)) pending.push_back(nb::borrow(item));
    } else if (type.is(names().Repeat) || type.is(names().Counted) || type.is(names().Captured)) {
      pending.push_back(field(node, names().item));
    } else if (nb::isinstance(node, deferred)) {
      pending.push_back(field(node, names().body));
    }
  }
  return found;
}

// Tarjan's algorithm.
nb::tuple groups(const nb::object& root, nb::handle deferred) {
  constexpr std::size_t kFinished = SIZE_MAX;
  struct Visit {
    Nodes callees;
    std::size_t place, next = 0;  // in `unfinished`, and in `callees`
  };
  std::unordered_map<PyObject*, std::size_t> lowest;
  Nodes unfinished;
  std::vector<Visit> path;
  auto enter = [&](nb::object rule) {
    if (!lowest.try_emplace(rule.ptr(), unfinished.size()).second) return;
    unfinished.push_back(rule);
    path.push_back({callees_of(unfinished.back(), deferred), unfinished.size() - 1});
  };
  nb::list found;
  nb::set calling_themselves;
  for (enter(root); !path.empty();) {
    Visit& visit = path.back();
    if (visit.next < visit.callees.size()) {
      enter(visit.callees[visit.next++]);
      continue;
    }
    const nb::handle rule = unfinished[visit.place];
    std::size_t& own = lowest[rule.ptr()];
    for (const nb::object& callee : visit.callees) {
      own = std::min(own, lowest[callee.ptr()]);
      if (callee.is(rule)) calling_themselves.add(rule);
    }
    if (own == visit.place) {
      const Nodes group(unfinished.begin() + visit.place, unfinished.end());
      for (const nb::object& member : group) lowest[member.ptr()] = kFinished;
      found.append(tuple_of(group));
      unfinished.resize(visit.place);
    }
    path.pop_back();
  }
  return nb::make_tuple(found, calling_themselves);
}

}  // namespace

void bind_folding(nb::module_& module) {
  module.def("term_of", [](nb::handle node) {
    nb::object term = term_of(node);
    return term.is_valid() ? term : nb::none();
  });
  module.def("node_of", node_of);
  module.def("folded_sequence", [](const nb::args& nodes) { return sequence(listed(nodes)); });
  module.def("folded_choice", [](const nb::args& nodes) { return choice(listed(nodes)); });
  module.def("folded_star", [](nb::handle node) { return repeated(node, nb::int_(0), nb::none()); });
  module.def("folded", rewrite);
  module.def("split_at_rule", [](const nb::object& node, nb::handle rule, int side) {
    const Halves halves = split(node, rule, side != 0);
    return nb::make_tuple(halves.beside, halves.others);
  });
  module.def("rule_groups", groups);
}

}  // namespace maskwright::python
