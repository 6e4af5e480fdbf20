// Flattens a graph of nodes into the source of a program.
#include "python/nodes.hpp"

#include "python/terms.hpp"

namespace maskwright::python {
namespace {

constexpr i64 kMostCount = kHuge - 1;
constexpr std::size_t kUsualNodes = 64;
constexpr std::size_t kNodesPerTurn = 50'000;  // Then other threads get the GIL.

i64 size_of(nb::handle object, nb::handle name) { return i64(nb::len(field(object, name))); }

// No reply is longer than kMostCount, so all greater numbers come out as one more than it.
i64 capped(nb::handle number) {
  int overflow = 0;
  const i64 value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  return overflow > 0 ? kMostCount + 1 : std::min(value, kMostCount + 1);
}

// The code is a count and a record per node, the root's first. Records take their patterns and texts in turn.
class Flattener {
 public:
  explicit Flattener(nb::handle is_possible) : is_possible_(is_possible) {}

  std::shared_ptr<Source> flatten(nb::handle root) {
    code_.reserve(4 * kUsualNodes);
    nodes_.reserve(kUsualNodes);
    places_.reserve(kUsualNodes);
    source_->patterns.reserve(kUsualNodes / 2);
    source_->texts.reserve(kUsualNodes / 2);
    code_.push_back(0);
    place(root);
    for (std::size_t next = 0; next < nodes_.size(); ++next) {
      write(nodes_[next]);
      if ((next + 1) % kNodesPerTurn == 0) take_turns();
    }
    code_[0] = i64(nodes_.size());
    return source_;
  }

 private:
  static void take_turns() {
    PyEval_RestoreThread(PyEval_SaveThread());
    if (PyErr_CheckSignals()) throw nb::python_error();
  }

  // Numbers nodes as they are first met. A rule takes its body's number.
  u32 place(nb::handle given) {
    nb::object node = nb::borrow(given);
    if (node.type().is(names().Rule)) {
      nb::object body = field(node, names().body);
      if (!body.is_none() && !body.type().is(names().Rule)) node = std::move(body);
    }
    const auto [entry, is_new] = places_.try_emplace(node.ptr(), u32(nodes_.size()));
    if (is_new) nodes_.push_back(std::move(node));
    return entry->second;
  }

  void add(std::initializer_list<i64> numbers) { code_.insert(code_.end(), numbers); }
  void add_node(nb::handle object, nb::handle name) { code_.push_back(place(field(object, name))); }
  void add_nodes(nb::handle object, nb::handle name) {
    for (const nb::handle node : field(object, name)) code_.push_back(place(node));
  }
  void add_count(nb::handle number) { code_.push_back(std::min(capped(number), kMostCount)); }
  void add_indexes(nb::handle object, nb::handle name) {
    for (const nb::handle index : field(object, name)) add_count(index);
  }
  void add_counts(nb::handle node) {
    add_count(field(node, names().least));
    const nb::object most = field(node, names().most);
    code_.push_back(most.is_none() || capped(most) > kMostCount ? -1 : capped(most));
  }
  void add_texts(nb::handle object, nb::handle name) {
    for (const nb::handle text : field(object, name)) add_text(*source_, text);
  }

  void write(nb::handle node) {
    const nb::handle type = node.type();
    if (type.is(names().Terminal)) {
      write_terminal(node);
    } else if (type.is(names().Sequence) || type.is(names().Choice)) {
      add({type.is(names().Choice) ? Node::kChoice : Node::kSequence, size_of(node, names().items)});
      add_nodes(node, names().items);
    } else if (type.is(names().Members)) {
      write_members(node);
    } else if (type.is(names().Repeat)) {
      add({Node::kRepeat, place(field(node, names().item))});
      add_counts(node);
    } else if (type.is(names().Words)) {
      add({Node::kWords, size_of(node, names().texts)});
      add_texts(node, names().texts);
    } else if (type.is(names().Tokens)) {
      write_tokens(node);
    } else if (type.is(names().Counted)) {
      add({Node::kCounted, place(field(node, names().item))});
      add_count(field(node, names().most));
    } else if (type.is(names().Distinct)) {
      write_distinct(node);
    } else if (type.is(names().Captured)) {
      add({Node::kCaptured, place(field(node, names().item))});
      add_text(*source_, field(node, names().name));
    } else if (type.is(names().Rule)) {
      const bool has_body = !field(node, names().body).is_none();
      add({Node::kChoice, has_body});
      if (has_body) add_node(node, names().body);
    } else {
      throw nb::type_error(nb::str("{!r} is not a grammar node").format(node).c_str());
    }
  }

  void write_terminal(nb::handle node) {
    const nb::object given = field(node, names().term);
    TermFields& term = TermType::of(given);
    const bool is_ordinary = term.plain && term.depth <= Pattern::kDeepest && pattern_of(term) && !term.weight;
    const bool is_possible = is_ordinary ? !term.is_nothing() : nb::cast<bool>(is_possible_(node));
    if (!is_possible) return add({Node::kChoice, 0});
    add({Node::kTerminal, is_set(node, names().escaped), term.nullable});
    source_->patterns.push_back(pattern_of(term));
  }

  void write_members(nb::handle node) {
    add({Node::kMembers});
    for (const nb::handle name : {names().keys, names().required, names().extras, names().clauses})
      add({size_of(node, name)});
    add({is_set(node, names().ascending) ? 2 : is_set(node, names().ordered)});
    add_counts(node);
    for (const nb::handle name : {names().first, names().separator, names().infix}) add_node(node, name);
    add_nodes(node, names().values);
    add_indexes(node, names().required);
    add_texts(node, names().keys);
    for (const nb::handle extra : field(node, names().extras)) {
      add_node(extra, names().key);
      add_node(extra, names().value);
      add_count(field(extra, names().capacity));
      add({is_set(extra, names().required)});
    }
    for (const nb::handle clause : field(node, names().clauses)) write_clause(clause);
  }

  void write_clause(nb::handle clause) {
    add({size_of(clause, names().cases), size_of(clause, names().keys)});
    add_indexes(clause, names().keys);
    for (const nb::handle demands : field(clause, names().cases)) {
      for (const nb::handle demand : demands) add({place(nb::object(demand[0])), nb::cast<bool>(demand[1])});
    }
  }

  void write_tokens(nb::handle node) {
    const i64 negation = is_set(node, names().negated) ? 1 + is_set(node, names().spares_stops) : 0;
    add({Node::kTokens, negation, size_of(node, names().names), size_of(node, names().ids)});
    for (const nb::handle range : field(node, names().ids)) {
      for (const nb::handle end : range) add_count(end);
    }
    add_texts(node, names().names);
  }

  void write_distinct(nb::handle node) {
    add({Node::kDistinct, size_of(node, names().prefix) + 1, size_of(node, names().spares)});
    add_counts(node);
    add_node(node, names().separator);
    add_nodes(node, names().prefix);
    add_node(node, names().rest);
    for (const nb::handle texts : field(node, names().spares)) add({place(names().Words(texts))});
  }

  const nb::handle is_possible_;
  const std::shared_ptr<Source> source_ = std::make_shared<Source>();
  std::vector<i64>& code_ = source_->code;
  std::vector<nb::object> nodes_;
  std::unordered_map<PyObject*, u32> places_;
};

}  // namespace

std::shared_ptr<Source> flatten(nb::handle root, nb::handle is_possible) {
  return Flattener(is_possible).flatten(root);
}

void add_text(Source& source, nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!bytes) throw nb::python_error();
  require(size < kHuge, "a grammar's text is too long");
  source.texts.push_back(source.arena.copy_text({bytes, std::size_t(size)}));
}

}  // namespace maskwright::python
