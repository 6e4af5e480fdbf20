// The operators of Lark's expressions: from words to syntax, and from syntax to nodes. Python is asked about the rest.
#include "python/nodes.hpp"
#include "python/words.hpp"

namespace maskwright::python {
namespace {

// Descends through alternatives, rows and repeats, for the `_Reader` of frontends/lark/syntax.py.
class ExpressionReader {
 public:
  ExpressionReader(nb::handle reader, const nb::list& ahead, i64 deepest, nb::handle syntax)
      : reader_(reader), syntax_(syntax), ahead_(ahead), deepest_(deepest) {
    move_to(nb::len(ahead));
  }

  nb::object read(i64 depth) {
    nb::object whole = alternatives(depth);
    drop_taken();
    return whole;
  }

 private:
  void move_to(std::size_t left) {
    require(left > 0, "the words do not end in a newline");
    left_ = left;
    next_ = ahead_[left - 1];
    kind_ = WordType::of(next_).kind;
  }

  nb::object pop() {
    nb::object word = std::move(next_);
    move_to(left_ - 1);
    return word;
  }

  // Null unless the next word is of the kind.
  nb::object take(nb::handle wanted) { return kind_.is(wanted) ? pop() : nb::object(); }
  void expect(nb::handle wanted) {
    if (!take(wanted)) ask("expect", wanted);
  }

  void drop_taken() {
    if (PyList_SetSlice(ahead_.ptr(), Py_ssize_t(left_), PY_SSIZE_T_MAX, nullptr)) throw nb::python_error();
  }

  // Lets a method of the reader go on from here.
  template <class... Arguments>
  nb::object ask(const char* method, Arguments... arguments) {
    drop_taken();
    nb::object answer = reader_.attr(method)(arguments...);
    move_to(nb::len(ahead_));
    return answer;
  }

  template <class... Parts>
  static nb::list list_of(const Parts&... parts) {
    nb::list all;
    (all.append(parts), ...);
    return all;
  }

  nb::object syntax(nb::handle kind, nb::handle first, const nb::list& parts) const {
    const SyntaxNames& fields = *syntax_names;
    return instance_of(syntax_, {{fields.kind, kind}, {fields.word, first}, {fields.parts, parts}});
  }

  nb::object alternatives(i64 depth) {
    const Deeper deeper;
    if (depth > deepest_) ask("check_depth", depth);
    const nb::object first = next_;
    const nb::object way = alternative(first, depth);
    if (!kind_.is(kinds_.bar)) return way;
    nb::list ways = list_of(way);
    while (take(kinds_.bar)) ways.append(alternative(first, depth));
    return syntax(kinds_.choice, first, ways);
  }

  // A row, with the other operands of `&`, the alias and the condition that follow it.
  nb::object alternative(nb::handle first, i64 depth) {
    nb::object way = row(depth);
    if (kind_.is(kinds_.both)) {
      nb::list rows = list_of(way);
      while (take(kinds_.both)) rows.append(row(depth));
      way = syntax(kinds_.both, first, rows);
    }
    if (take(kinds_.arrow)) expect(kinds_.rule);
    const nb::object condition = take(kinds_.condition);
    return condition ? syntax(kinds_.condition, condition, list_of(way, ask("formula", depth))) : way;
  }

  bool is_plain(nb::handle kind) const {
    return is_one_of(kind, kinds_.rule, kinds_.terminal, kinds_.string, kinds_.regex);
  }

  bool starts_item(nb::handle kind) const {
    return is_plain(kind) || is_one_of(kind, kinds_.open_round, kinds_.open_square, kinds_.tilde, kinds_.token,
                                       kinds_.json, kinds_.substring, kinds_.lark);
  }

  nb::object row(i64 depth) {
    const nb::object first = next_;
    if (!starts_item(kind_)) return syntax(kinds_.sequence, first, nb::list());
    const nb::object item = repeated(depth);
    if (!starts_item(kind_)) return item;
    nb::list items = list_of(item);
    while (starts_item(kind_)) items.append(repeated(depth));
    return syntax(kinds_.sequence, first, items);
  }

  // A repeat's parts are its item and its two counts.
  nb::object repeated(i64 depth) {
    const nb::object first = next_, negation = take(kinds_.tilde);
    nb::object item = operand(first, depth);
    if (negation) {
      reader_.attr("is_extended") = true;
      item = syntax(kinds_.tilde, negation, list_of(item));
    }
    if (take(kinds_.star)) return syntax(kinds_.repeat, first, list_of(item, 0, nb::none()));
    if (take(kinds_.plus)) return syntax(kinds_.repeat, first, list_of(item, 1, nb::none()));
    if (take(kinds_.question)) return syntax(kinds_.repeat, first, list_of(item, 0, 1));
    if (!is_one_of(kind_, kinds_.tilde, kinds_.brace)) return item;
    const nb::object counts = ask("counts");
    return counts.is_none() ? item : syntax(kinds_.repeat, first, list_of(item, counts[0], counts[1]));
  }

  nb::object operand(nb::handle first, i64 depth) {
    if (take(kinds_.open_round)) return group(kinds_.close_round, depth);
    if (take(kinds_.open_square)) return syntax(kinds_.repeat, first, list_of(group(kinds_.close_square, depth), 0, 1));
    if (is_plain(kind_)) {
      nb::object word = pop();
      if (!is_one_of(kind_, kinds_.dots, kinds_.colons, kinds_.brace)) return word;
      move_to(left_ + 1);
    }
    return ask("value", depth);
  }

  nb::object group(nb::handle closing, i64 depth) {
    nb::object inside = alternatives(depth + 1);
    expect(closing);
    return inside;
  }

  const LarkKinds& kinds_ = *lark_kinds;
  const nb::handle reader_, syntax_;
  const nb::list ahead_;  // in reverse order
  const i64 deepest_;
  std::size_t left_ = 0;  // of the words ahead
  nb::object next_;
  nb::handle kind_;  // of the next word
};

bool is_addition(const WordFields& word) {
  const LarkKinds& kinds = *lark_kinds;
  PyObject* const text = word.text.ptr();
  if (is_one_of(word.kind, kinds.rule, kinds.terminal)) return PyUnicode_FindChar(text, '-', 0, PY_SSIZE_T_MAX, 1) >= 0;
  if (word.kind.is(kinds.string)) return PyUnicode_ReadChar(text, 1) == '"';  // It is empty.
  return is_one_of(word.kind, kinds.token, kinds.json, kinds.substring, kinds.lark, kinds.llguidance,
                   kinds.grammar_options, kinds.condition, kinds.colons, kinds.both);
}

// Makes the nodes of sequences, choices and repeats, for the `_Builder` of frontends/lark/rules.py.
struct NodeBuilder {
  nb::object node(nb::handle tree) {
    ++trees;
    if (tree.type().is(word_type)) {
      const WordFields& word = WordType::of(tree);
      const bool may_be_known = !is_one_of(word.kind, kinds.json, kinds.substring);  // JSON may look like a word.
      PyObject* const found = may_be_known ? PyDict_GetItem(known.ptr(), word.text.ptr()) : nullptr;
      return found ? nb::borrow(found) : other(tree, scope);
    }
    const Deeper deeper;
    const nb::object kind = field(tree, syntax_names->kind);
    const nb::list parts(field(tree, syntax_names->parts));
    if (kind.is(kinds.repeat)) return repeat(node(nb::object(parts[0])), parts[1], parts[2]);
    if (!is_one_of(kind, kinds.sequence, kinds.choice)) return other(tree, scope);
    nb::list items;
    for (const nb::handle part : parts) items.append(node(part));
    if (kind.is(kinds.sequence) && !edit_row.is_none()) edit_row(parts, items);
    return instance_of(kind.is(kinds.choice) ? names().Choice : names().Sequence, {{names().items, items}});
  }

  nb::object repeat(nb::handle item, const nb::object& least, const nb::object& most) {
    nb::object made = instance_of(names().Repeat, {{names().item, item}, {names().least, least}, {names().most, most}});
    if (nb::cast<i64>(most.is_none() ? least : most) > 1) counting.append(made);
    return made;
  }

  const nb::dict& known;
  const nb::handle other, scope, edit_row;
  nb::list counting;
  std::size_t trees = 0;
  const LarkKinds& kinds = *lark_kinds;
};

}  // namespace

void bind_expressions(nb::module_& module) {
  module.def("lark_expression",
             [](nb::handle reader, const nb::list& ahead, i64 depth, i64 deepest, nb::handle syntax) {
               return ExpressionReader(reader, ahead, deepest, syntax).read(depth);
             });
  module.def("lark_has_additions", [](const nb::list& words) {
    for (const nb::handle word : words) {
      if (is_addition(WordType::of(word))) return true;
    }
    return false;
  });
  module.def(
      "lark_node",
      [](nb::handle tree, const nb::dict& known, nb::handle other, nb::handle scope, nb::handle edit_row,
         const nb::list& counting) {
        NodeBuilder builder{known, other, scope, edit_row, counting};
        const nb::object made = builder.node(tree);
        return nb::make_tuple(made, builder.trees);
      },
      "tree"_a, "known"_a, "other"_a, "scope"_a, "edit_row"_a.none(), "counting"_a);
}

}  // namespace maskwright::python
