// Flattens a graph of nodes into the source of a program.
#include "python/nodes.hpp"

#include "python/terms.hpp"

namespace maskwright::python {
namespace {

constexpr i64 kMostCount = kHuge - 1;
constexpr std::size_t kUsualNodes = 64;
constexpr std::size_t kNodesPerTurn = 50'000;  // Then other threads get the GIL.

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
  u32 place(nb::handle node) {
    if (!node.type().is(names_.Rule)) return number(node);
    const nb::object body = field(node, names_.body);
    return number(body.is_none() || body.type().is(names_.Rule) ? node : nb::handle(body));
  }

  u32 number(nb::handle node) {
    const u32 found = numbers_.find_or_add(node.ptr());
    if (found == nodes_.size()) nodes_.push_back(nb::borrow(node));
    return found;
  }

  void add(std::initializer_list<i64> numbers) {
    for (const i64 number : numbers) code_.push_back(number);
  }
  void add_node(nb::handle object, nb::handle name) { code_.push_back(place(field(object, name))); }
  void add_nodes(const Items& nodes) {
    nodes.each([&](nb::handle node) { code_.push_back(place(node)); });
  }
  void add_count(nb::handle number) { code_.push_back(std::min(capped(number), kMostCount)); }
  void add_indexes(const Items& indexes) {
    indexes.each([&](nb::handle index) { add_count(index); });
  }
  void add_counts(nb::handle node) {
    add_count(field(node, names_.least));
    const nb::object most = field(node, names_.most);
    code_.push_back(most.is_none() || capped(most) > kMostCount ? -1 : capped(most));
  }
  void add_texts(const Items& texts) {
    texts.each([&](nb::handle text) { add_text(*source_, text); });
  }

  void write(nb::handle node) {
    const nb::handle type = node.type();
    if (type.is(names_.Terminal)) {
      write_terminal(node);
    } else if (type.is(names_.Sequence) || type.is(names_.Choice)) {
      const Items items(node, names_.items);
      add({type.is(names_.Choice) ? Node::kChoice : Node::kSequence, items.size()});
      add_nodes(items);
    } else if (type.is(names_.Members)) {
      write_members(node);
    } else if (type.is(names_.Repeat)) {
      add({Node::kRepeat, place(field(node, names_.item))});
      add_counts(node);
    } else if (type.is(names_.Words)) {
      const Items texts(node, names_.texts);
      add({Node::kWords, texts.size()});
      add_texts(texts);
    } else if (type.is(names_.Tokens)) {
      write_tokens(node);
    } else if (type.is(names_.Counted)) {
      add({Node::kCounted, place(field(node, names_.item))});
      add_count(field(node, names_.most));
    } else if (type.is(names_.Distinct)) {
      write_distinct(node);
    } else if (type.is(names_.Captured)) {
      add({Node::kCaptured, place(field(node, names_.item))});
      add_text(*source_, field(node, names_.name));
    } else if (type.is(names_.Rule)) {
      const bool has_body = !field(node, names_.body).is_none();
      add({Node::kChoice, has_body});
      if (has_body) add_node(node, names_.body);
    } else {
      throw nb::type_error(nb::str("{!r} is not a grammar node").format(node).c_str());
    }
  }

  void write_terminal(nb::handle node) {
    const nb::object given = field(node, names_.term);
    TermFields& term = TermType::of(given);
    const bool is_ordinary = term.plain && term.depth <= Pattern::kDeepest && pattern_of(term) && !term.weight;
    const bool is_possible = is_ordinary ? !term.is_nothing() : nb::cast<bool>(is_possible_(node));
    if (!is_possible) return add({Node::kChoice, 0});
    add({Node::kTerminal, is_set(node, names_.escaped), term.nullable});
    source_->patterns.push_back(pattern_of(term));
  }

  void write_members(nb::handle node) {
    const Items keys(node, names_.keys), required(node, names_.required);
    const Items extras(node, names_.extras), clauses(node, names_.clauses);
    add({Node::kMembers, keys.size(), required.size(), extras.size(), clauses.size()});
    add({is_set(node, names_.ascending) ? 2 : is_set(node, names_.ordered)});
    add_counts(node);
    for (const nb::handle name : {names_.first, names_.separator, names_.infix}) add_node(node, name);
    add_nodes(Items(node, names_.values));
    add_indexes(required);
    add_texts(keys);
    extras.each([&](nb::handle extra) { write_extra(extra); });
    clauses.each([&](nb::handle clause) { write_clause(clause); });
  }

  void write_extra(nb::handle extra) {
    add_node(extra, names_.key);
    add_node(extra, names_.value);
    add_count(field(extra, names_.capacity));
    add({is_set(extra, names_.required)});
  }

  void write_clause(nb::handle clause) {
    const Items cases(clause, names_.cases), keys(clause, names_.keys);
    add({cases.size(), keys.size()});
    add_indexes(keys);
    cases.each([&](nb::handle demands) {
      for (const nb::handle demand : demands) add({place(nb::object(demand[0])), nb::cast<bool>(demand[1])});
    });
  }

  void write_tokens(nb::handle node) {
    const i64 negation = is_set(node, names_.negated) ? 1 + is_set(node, names_.spares_stops) : 0;
    const Items texts(node, names_.names), ranges(node, names_.ids);
    add({Node::kTokens, negation, texts.size(), ranges.size()});
    ranges.each([&](nb::handle range) {
      for (const nb::handle end : range) add_count(end);
    });
    add_texts(texts);
  }

  void write_distinct(nb::handle node) {
    const Items prefix(node, names_.prefix), spares(node, names_.spares);
    add({Node::kDistinct, prefix.size() + 1, spares.size()});
    add_counts(node);
    add_node(node, names_.separator);
    add_nodes(prefix);
    add_node(node, names_.rest);
    spares.each([&](nb::handle texts) { add({place(names_.Words(texts))}); });
  }

  const Names& names_ = names();
  const nb::handle is_possible_;
  const std::shared_ptr<Source> source_ = std::make_shared<Source>();
  std::vector<i64>& code_ = source_->code;
  std::vector<nb::object> nodes_;
  Numbers numbers_;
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
