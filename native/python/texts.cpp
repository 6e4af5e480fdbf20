// Plain texts read with a grammar.
#include "match/captures.hpp"
#include "python/calls.hpp"

namespace maskwright::python {
namespace {

// Runs `question(lattice)` as one call, with the allowance of a reply of that length.
template <class Question>
auto read_text(const GrammarHandle& grammar, const VocabularyHandle& vocabulary, const nb::bytes& bytes,
               Question question) {
  const std::string_view text = view(bytes);
  require(text.size() < kHuge, "a text may have at most 2 GB");
  Limits limits = grammar.shared->program->source->limits;
  const double earned = double(limits.token_steps) / Matcher::kBytesPerToken * double(text.size());
  limits.reply_steps += u64(std::min(earned, double(kNoLimits.reply_steps)));
  limits.call_steps = limits.reply_steps + 1;
  return call([&] {
    return Allowance(limits).run([&] {
      const std::shared_ptr<Cache> cache = vocabulary.shared->cache();
      const auto tailored = grammar.shared->tailored(*vocabulary.shared, *cache, vocabulary.shared->stops);
      Parser parser(*tailored->program_for_texts, cache->store, *tailored->stops);
      Lattice lattice(parser, text);
      return question(lattice);
    });
  });
}

nb::tuple judge_text(const GrammarHandle& grammar, const VocabularyHandle& vocabulary, const nb::bytes& text,
                     bool wants_expected) {
  const Verdict verdict =
      read_text(grammar, vocabulary, text, [&](Lattice& lattice) { return judge(lattice, wants_expected); });
  std::string expected;
  for (u32 byte = 0; byte < 256 && wants_expected; ++byte) {
    if (verdict.expected.has(byte)) expected += char(byte);
  }
  return nb::make_tuple(verdict.offset, verdict.can_end, nb::bytes(expected.data(), expected.size()));
}

nb::list captures(const GrammarHandle& grammar, const VocabularyHandle& vocabulary, const nb::bytes& text) {
  nb::list found;
  for (const auto& [name, begin, end] : read_text(grammar, vocabulary, text, find_captures)) {
    found.append(nb::make_tuple(nb::str(name.data(), name.size()), begin, end));
  }
  return found;
}

nb::object token_names(const GrammarHandle& grammar) {
  const Program& program = *grammar.shared->program;
  const auto names =
      call([&] { return Allowance(program.source->limits).run([&] { return names_for_text(program); }); });
  if (!names) return nb::none();
  nb::list found;
  for (const std::string_view name : *names) found.append(nb::bytes(name.data(), name.size()));
  return nb::tuple(found);
}

}  // namespace

void bind_texts(nb::module_& module) {
  module.def("judge", judge_text, "program"_a, "vocabulary"_a, "text"_a, "wants_expected"_a);
  module.def("captures", captures, "program"_a, "vocabulary"_a, "text"_a);
  module.def("token_names", token_names, "program"_a);
}

}  // namespace maskwright::python
