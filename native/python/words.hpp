// The words of a Lark grammar, which words.cpp makes and expressions.cpp reads.
#pragma once

#include "python/objects.hpp"

namespace maskwright::python {

struct WordFields {
  nb::object kind, text, source;  // The kind is interned.
  Py_ssize_t offset;
};
using WordType = StructType<WordFields>;

// The kinds of words and of syntax.
struct LarkKinds {
  const nb::handle rule = interned("rule"), terminal = interned("terminal"), string = interned("string"),
                   regex = interned("regex"), newline = interned("newline"), hexadecimal = interned("hexadecimal"),
                   real = interned("real"), number = interned("number"), modifier = interned("modifier"),
                   token = interned("token"), stray = interned("stray");
  const nb::handle bar = interned("|"), both = interned("&"), tilde = interned("~"), arrow = interned("->"),
                   star = interned("*"), plus = interned("+"), question = interned("?"), dots = interned(".."),
                   colons = interned("::"), brace = interned("{"), open_round = interned("("),
                   close_round = interned(")"), open_square = interned("["), close_square = interned("]");
  const nb::handle condition = interned("%if"), json = interned("%json"), substring = interned("%regex"),
                   lark = interned("%lark"), llguidance = interned("%llguidance"),
                   grammar_options = interned("%grammar_options");
  const nb::handle sequence = interned("sequence"), choice = interned("choice"), repeat = interned("repeat");
};

// The names of the fields of a `Syntax`.
struct SyntaxNames {
  const nb::handle kind = interned("kind"), word = interned("word"), parts = interned("parts");
};

// Made with the module.
inline nb::handle word_type;
inline const LarkKinds* lark_kinds;
inline const SyntaxNames* syntax_names;

void bind_expressions(nb::module_& module);

}  // namespace maskwright::python
