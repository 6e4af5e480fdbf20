// Terms as text.
#include "text/term.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kLongest = 400;  // which bounds the recursion too

class TermWriter {
 public:
  void write(const Term& term) {
    if (text.size() >= kLongest) return;
    switch (term.kind) {
      case Term::kEmpty:
        text += "()";
        break;
      case Term::kChars:
        write_chars(term.numbers);
        break;
      case Term::kConcat:
        write(*term.head());
        write(*term.tail());
        break;
      case Term::kUnion:
        write_group("(", term.parts, "|");
        break;
      case Term::kRepeat:
        term.head()->kind == Term::kChars ? write(*term.head()) : write_group("(", term.parts, "");
        write_counts(term);
        break;
      case Term::kMeet:
        write_group("all(", term.required(), ", ");
        if (term.excluded().size) write_group("&none(", term.excluded(), ", ");
        write_counts(term);
        break;
      case Term::kJoint:
        write_group("joint(", term.atoms(), ", ");
        break;
      case Term::kNumeral:
        text += "numeral(" + std::to_string(term.facts.shortest) + " to go)";
        break;
      default:
        text += "[]";
    }
  }

  std::string text;

 private:
  void write_symbol(u32 symbol) {
    if (symbol >= kFirstControl) {
      text += "<control " + std::to_string(symbol - kFirstControl) + ">";
    } else if (symbol > ' ' && symbol <= '~') {
      text += char(symbol);
    } else {
      text += "<" + std::to_string(symbol) + ">";
    }
  }

  void write_chars(Span<const u32> ranges) {
    if (ranges.size == 2 && ranges[0] == ranges[1]) return write_symbol(ranges[0]);
    text += '[';
    for (u32 i = 0; i < ranges.size && text.size() < kLongest; i += 2) {
      write_symbol(ranges[i]);
      if (ranges[i] == ranges[i + 1]) continue;
      text += '-';
      write_symbol(ranges[i + 1]);
    }
    text += ']';
  }

  void write_group(const char* opening, Term::Parts parts, const char* between) {
    text += opening;
    for (u32 i = 0; i < parts.size && text.size() < kLongest; ++i) {
      if (i) text += between;
      write(*parts[i]);
    }
    text += ')';
  }

  void write_counts(const Term& term) {
    const std::string most = term.most() == kInfinite ? "" : std::to_string(term.most());
    text += "{" + std::to_string(term.least()) + "," + most + "}";
  }
};

}  // namespace

std::string describe(const Term& term) {
  TermWriter writer;
  writer.write(term);
  return writer.text.size() < kLongest ? writer.text : writer.text.substr(0, kLongest) + "...";
}

}  // namespace maskwright
