// Cuts the text of a Lark grammar into words. tests/frontends/lark/test_words.py says the same as a regular expression.
#include "python/words.hpp"

namespace maskwright::python {
namespace {

// Each is its own kind. The commonest come first, and none comes after one that it starts with.
// clang-format off
constexpr std::string_view kSymbols[] = {
    "|", "::", ":", "(", ")", "?", "*", "+", "[", "]", "->", "..", "{", "}", ",", ".", "~", "&", "=", "_",
    "%ignore", "%import", "%declare", "%override", "%extend", "%lark", "%if", "%json", "%regex", "%llguidance",
    "%grammar_options"};
// clang-format on
nb::handle symbol_kinds[std::size(kSymbols)];  // made with the module

bool is_among(u32 letter, std::string_view letters) {
  return letter < 128 && letters.find(char(letter)) != letters.npos;
}
bool is_small(u32 letter) { return letter - 'a' < 26; }
bool is_capital(u32 letter) { return letter - 'A' < 26; }
bool is_digit(u32 letter) { return letter - '0' < 10; }
bool is_hexadecimal(u32 letter) { return is_digit(letter) || is_among(letter, "abcdefABCDEF"); }
bool is_plain_space(u32 letter) { return letter == ' '; }

constexpr u32 kEnd = 0x110000;  // after the last letter

// As `str.isspace`.
bool is_blank(u32 letter) {
  if (letter < 128) return letter - '\t' < 5 || letter - 0x1C < 5;
  constexpr std::u32string_view kOthers = U"\x85\xA0\u1680\u2028\u2029\u202F\u205F\u3000";
  return letter - 0x2000 < 11 || kOthers.find(char32_t(letter)) != kOthers.npos;
}

// As `str.isdecimal`, which is asked once about each digit outside ASCII.
bool is_any_digit(u32 letter) {
  if (letter < 128 || letter == kEnd) return is_digit(letter);
  static std::unordered_set<u32> known;  // Lock: the GIL.
  if (known.count(letter)) return true;
  const bool is_decimal = nb::cast<bool>(checked(PyUnicode_FromOrdinal(int(letter))).attr("isdecimal")());
  if (is_decimal) known.insert(letter);
  return is_decimal;
}

// Each function that is given a place returns where its kind of word ends if it starts there, or else 0.
class Scanner {
 public:
  explicit Scanner(const nb::str& source) : source_(source), letters_(nb::len(source) + 1) {
    if (!PyUnicode_AsUCS4(source.ptr(), letters_.data(), Py_ssize_t(letters_.size()), 0)) throw nb::python_error();
    letters_.back() = kEnd;
  }

  nb::list words(std::size_t most, nb::handle json_end) {
    nb::list found;
    for (std::size_t place = 0; most--;) {
      const std::size_t start = past_filler(place);
      const auto [kind, end] = word_from(start);
      const bool holds_json = is_one_of(kind, kinds_.json, kinds_.substring, kinds_.llguidance, kinds_.grammar_options);
      const std::size_t first = holds_json ? past(end, is_blank) : start;
      place = holds_json ? nb::cast<std::size_t>(json_end(word(kind, start, first, first), first)) : end;
      found.append(word(kind, start, first, place));
      if (at(start) == kEnd || kind.is(kinds_.stray)) break;
    }
    return found;
  }

 private:
  u32 at(std::size_t place) const { return letters_[std::min(place, letters_.size() - 1)]; }

  bool has(std::size_t place, std::string_view text) const {
    for (const char letter : text) {
      if (at(place++) != u32(letter)) return false;
    }
    return true;
  }

  template <class Test>
  std::size_t past(std::size_t place, Test test) const {
    while (at(place) != kEnd && test(at(place))) ++place;
    return place;
  }

  nb::object word(nb::handle kind, std::size_t start, std::size_t first, std::size_t end) const {
    nb::object text = checked(PyUnicode_Substring(source_.ptr(), Py_ssize_t(first), Py_ssize_t(end)));
    return WordType::make({nb::borrow(kind), std::move(text), source_, Py_ssize_t(start)});
  }

  std::pair<nb::handle, std::size_t> word_from(std::size_t place) const {
    if (at(place) == kEnd) return {kinds_.newline, place};
    if (const std::size_t end = name(place, is_small)) return {kinds_.rule, end};
    if (const std::size_t end = name(place, is_capital)) return {kinds_.terminal, end};
    if (const std::size_t end = literal(place, '"')) return {kinds_.string, end + (at(end) == 'i')};
    if (const std::size_t end = literal(place, '/')) {
      return {kinds_.regex, past(end, [](u32 letter) { return is_among(letter, "imslux"); })};
    }
    if (const std::size_t end = empty_lines(place)) {
      return at(end) == '|' ? std::pair(kinds_.bar, end + 1) : std::pair(kinds_.newline, end);
    }
    if (const std::size_t end = hexadecimal(place)) return {kinds_.hexadecimal, end};
    if (const std::size_t end = real(place)) return {kinds_.real, end};
    if (const std::size_t end = integer(place, is_any_digit)) return {kinds_.number, end};
    if (const std::size_t end = modifier(place)) return {kinds_.modifier, end};
    for (std::size_t i = 0; i < std::size(kSymbols); ++i) {
      if (has(place, kSymbols[i])) return {symbol_kinds[i], place + kSymbols[i].size()};
    }
    if (const std::size_t end = token(place)) return {kinds_.token, end};
    return {kinds_.stray, place + 1};
  }

  std::size_t past_filler(std::size_t place) const {
    for (;;) {
      place = past(place, [](u32 letter) { return letter == ' ' || letter == '\t'; });
      const std::size_t end = at(place) == '\\' ? line_break(past(place + 1, is_plain_space)) : comment(place);
      if (!end) return place;
      place = end;
    }
  }

  std::size_t comment(std::size_t place) const {
    return at(place) == '#' || has(place, "//") ? past(place, [](u32 letter) { return letter != '\n'; }) : 0;
  }

  std::size_t line_break(std::size_t place) const {
    place += at(place) == '\r';
    return at(place) == '\n' ? place + 1 : 0;
  }

  std::size_t empty_lines(std::size_t place) const {
    std::size_t end = 0;
    for (std::size_t next = line_break(place); next; next = comment(end)) end = past(next, is_blank);
    return end;
  }

  std::size_t name(std::size_t place, bool (*is_letter)(u32)) const {
    place += at(place) == '_';
    if (!is_letter(at(place))) return 0;
    auto goes_on = [&](u32 letter) { return is_letter(letter) || is_digit(letter) || letter == '_'; };
    while (goes_on(at(place)) || (at(place) == '-' && at(place + 1) != '>')) ++place;
    return place;
  }

  // Only a regex may hold a line break.
  std::size_t literal(std::size_t place, u32 quote) const {
    if (at(place) != quote) return 0;
    while (at(++place) != quote) {
      place += at(place) == '\\';
      if (at(place) == kEnd || (quote == '"' && at(place) == '\n')) return 0;
    }
    return place + 1;
  }

  std::size_t hexadecimal(std::size_t place) const {
    const bool starts = at(place) == '0' && is_among(at(place + 1), "xX") && is_hexadecimal(at(place + 2));
    return starts ? past(place + 2, is_hexadecimal) : 0;
  }

  std::size_t integer(std::size_t place, bool (*is_figure)(u32)) const {
    place += at(place) == '+' || at(place) == '-';
    return is_figure(at(place)) ? past(place, is_figure) : 0;
  }

  std::size_t exponent(std::size_t place) const { return is_among(at(place), "eE") ? integer(place + 1, is_digit) : 0; }

  std::size_t real(std::size_t place) const {
    const std::size_t point = integer(place, is_digit);
    if (!point) return 0;
    if (at(point) != '.' || at(point + 1) == '.') return exponent(point);
    const std::size_t end = past(point + 1, is_digit);
    return std::max(end, exponent(end));
  }

  std::size_t modifier(std::size_t place) const {
    if (at(place) != '!' && at(place) != '?') return 0;
    const std::size_t end = place + 1 + (has(place, "!?") || has(place, "?!"));
    return is_small(at(end)) || at(end) == '_' ? end : 0;
  }

  std::size_t token(std::size_t place) const {
    if (at(place) != '<') return 0;
    const std::size_t end = past(place + 1, [](u32 letter) { return !is_among(letter, "<>") && !is_blank(letter); });
    return end > place + 1 && at(end) == '>' ? end + 1 : 0;
  }

  const LarkKinds& kinds_ = *lark_kinds;
  const nb::object source_;
  std::vector<Py_UCS4> letters_;
};

}  // namespace

void bind_words(nb::module_& module) {
  lark_kinds = new LarkKinds;
  syntax_names = new SyntaxNames;
  auto kind_of = [](std::string_view word) { return interned(word.data()); };
  std::transform(std::begin(kSymbols), std::end(kSymbols), symbol_kinds, kind_of);
  static PyMemberDef fields[] = {
      WordType::field("kind", T_OBJECT_EX, offsetof(WordFields, kind)),
      WordType::field("text", T_OBJECT_EX, offsetof(WordFields, text)),
      WordType::field("source", T_OBJECT_EX, offsetof(WordFields, source)),
      WordType::field("offset", T_PYSSIZET, offsetof(WordFields, offset)),
      {},
  };
  module.attr("Word") = word_type = WordType::define("maskwright._core.Word", fields);
  module.def("lark_words", [](const nb::str& source, std::size_t most, nb::handle json_end) {
    return Scanner(source).words(most, json_end);
  });
  bind_expressions(module);
}

}  // namespace maskwright::python
