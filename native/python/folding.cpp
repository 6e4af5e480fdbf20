// The steps of frontends/folding.py that visit every node. _core.pyi says what each gives.
#include <map>

#include "python/nodes.hpp"
#include "python/terms.hpp"

namespace maskwright::python {
namespace {

using Nodes = Objects;

constexpr std::size_t kUsualItems = 8;

bool is_sequence(nb::handle node) { return node.type().is(names().Sequence); }
bool is_choice(nb::handle node) { return node.type().is(names().Choice); }
bool is_no_match(nb::handle node) { return node.is(names().NO_MATCH); }
Nodes items_of(nb::handle node) { return listed(field(node, names().items)); }

template <class Visit>
void for_each_item(nb::handle node, Visit visit) {
  Items(node, names().items).each(visit);
}

Nodes with_room() {
  Nodes nodes;
  nodes.reserve(kUsualItems);
  return nodes;
}

nb::object holding(nb::handle type, const Nodes& items, nb::handle if_none) {
  if (items.size() < 2) return items.empty() ? nb::borrow(if_none) : items[0];
  return instance_of(type, {{names().items, tuple_of(items)}});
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
  return instance_of(names().Terminal, {{names().term, term}, {names().escaped, Py_False}});
}

// Visits the nodes, with the items of those of one type in their place.
template <class Visit>
void for_each_spliced(const Nodes& nodes, nb::handle type, Visit visit) {
  for (const nb::handle node : nodes) node.type().is(type) ? for_each_item(node, visit) : visit(node);
}

nb::object sequence(const Nodes& nodes) {
  Nodes kept = with_room(), run;  // The last node that is kept stands for the run of terms.
  bool matches = true;
  auto end_run = [&] {
    if (run.size() > 1) kept.back() = node_of(concat(run));
    run.clear();
  };
  for_each_spliced(nodes, names().Sequence, [&](nb::handle node) {
    matches &= !is_no_match(node);
    if (nb::object term = term_of(node); term.is_valid()) {
      run.push_back(std::move(term));
    } else {
      end_run();
    }
    if (run.size() < 2) kept.push_back(nb::borrow(node));
  });
  if (!matches) return nb::borrow(names().NO_MATCH);
  end_run();
  return holding(names().Sequence, kept, names().NO_TEXT);
}

nb::object choice(const Nodes& nodes, bool factors = true);

nb::handle head_of(nb::handle way) { return is_sequence(way) ? nb::object(field(way, names().items)[0]).ptr() : way; }

// Of ways with the same head.
nb::object factored(const Nodes& ways) {
  Nodes rests;
  for (const nb::object& way : ways) {
    const Nodes items = is_sequence(way) ? items_of(way) : Nodes{way};
    rests.push_back(sequence({items.begin() + 1, items.end()}));
  }
  return sequence({nb::borrow(head_of(ways[0])), choice(rests, false)});
}

nb::object choice(const Nodes& nodes, bool factors) {
  Nodes terms, kept = with_room();  // A way that is kept stands for all with its head.
  Numbers heads;
  std::map<u32, Nodes> alike;  // by place, where there are several
  for_each_spliced(nodes, names().Choice, [&](nb::handle way) {
    if (nb::object term = term_of(way); term.is_valid()) return terms.push_back(std::move(term));
    const u32 place = heads.find_or_add((factors ? head_of(way) : way).ptr());
    if (place == kept.size()) return kept.push_back(nb::borrow(way));
    if (factors) alike.try_emplace(place, 1, kept[place]).first->second.push_back(nb::borrow(way));
  });
  for (const auto& [place, ways] : alike) kept[place] = factored(ways);
  if (!terms.empty()) kept.push_back(node_of(either(terms)));
  return holding(names().Choice, kept, names().NO_MATCH);
}

bool has_counts(nb::handle least, nb::handle most, int wanted_least, int wanted_most) {
  return !most.is_none() && least.equal(nb::int_(wanted_least)) && most.equal(nb::int_(wanted_most));
}

nb::object repeated(nb::handle node, nb::handle least, nb::handle most) {
  if (const nb::object term = term_of(node); term.is_valid()) return node_of(names().repeat_term(term, least, most));
  if (has_counts(least, most, 1, 1)) return nb::borrow(node);
  return instance_of(names().Repeat, {{names().item, node}, {names().least, least}, {names().most, most}});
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

// Finds the strongly connected groups of rules, by Tarjan's algorithm.
class Grouper {
 public:
  explicit Grouper(nb::handle deferred) : deferred_(reinterpret_cast<PyTypeObject*>(deferred.ptr())) {}

  nb::tuple groups(nb::handle root) {
    for (enter(number(root)); !path_.empty();) {
      Visit& visit = path_.back();
      if (visit.next < callees_.size()) {
        enter(callees_[visit.next++]);
      } else {
        leave();
      }
    }
    return nb::make_tuple(found_, calling_themselves_);
  }

 private:
  static constexpr u32 kUnvisited = kInfinite - 1, kFinished = kInfinite;

  struct Met {
    nb::object node;
    u32 seen_from = kInfinite;  // the last rule in whose body it was met
    u32 lowest = kUnvisited;    // of a rule
  };
  struct Visit {
    u32 place;                // in `unfinished_`
    std::size_t first, next;  // in `callees_`
  };

  u32 number(nb::handle node) {
    const u32 place = places_.find_or_add(node.ptr());
    if (place == met_.size()) met_.push_back({nb::borrow(node)});
    return place;
  }

  void enter(u32 rule) {
    if (met_[rule].lowest != kUnvisited) return;
    met_[rule].lowest = u32(unfinished_.size());
    path_.push_back({u32(unfinished_.size()), callees_.size(), callees_.size()});
    unfinished_.push_back(rule);
    add_callees(rule);
  }

  // The plain rules that a rule names, in a fixed order.
  void add_callees(u32 rule) {
    auto push = [&](nb::handle node) {
      if (!node.type().is(names().Terminal)) pending_.push_back(number(node));
    };
    for (push(field(met_[rule].node, names().body)); !pending_.empty();) {
      const u32 place = pending_.back();
      pending_.pop_back();
      if (std::exchange(met_[place].seen_from, rule) == rule) continue;
      const nb::handle node = met_[place].node, type = node.type();
      if (type.is(names().Rule)) {
        callees_.push_back(place);
      } else if (is_sequence(node) || is_choice(node)) {
        for_each_item(node, push);
      } else if (is_one_of(type, names().Repeat, names().Counted, names().Captured)) {
        push(field(node, names().item));
      } else if (PyObject_TypeCheck(node.ptr(), deferred_)) {
        push(field(node, names().body));
      }
    }
  }

  void leave() {
    const Visit visit = path_.back();
    path_.pop_back();
    const u32 rule = unfinished_[visit.place];
    for (; callees_.size() > visit.first; callees_.pop_back()) {
      met_[rule].lowest = std::min(met_[rule].lowest, met_[callees_.back()].lowest);
      if (callees_.back() == rule) calling_themselves_.add(met_[rule].node);
    }
    if (met_[rule].lowest != visit.place) return;
    Nodes group;
    for (const u32 member : span_of(unfinished_).from(visit.place)) {
      group.push_back(met_[member].node);
      met_[member].lowest = kFinished;
    }
    found_.append(tuple_of(group));
    unfinished_.resize(visit.place);
  }

  PyTypeObject* const deferred_;
  Numbers places_;
  std::vector<Met> met_;  // by place
  std::vector<u32> unfinished_, pending_;
  std::vector<u32> callees_;  // of all rules on the path
  std::vector<Visit> path_;
  nb::list found_;
  nb::set calling_themselves_;
};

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
  module.def("rule_groups", [](nb::handle root, nb::type_object deferred) { return Grouper(deferred).groups(root); });
}

}  // namespace maskwright::python
