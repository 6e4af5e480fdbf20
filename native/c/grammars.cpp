// Compilers, vocabularies and grammars.
#include "base/bytes.hpp"
#include "c/handles.hpp"

using namespace maskwright;
using namespace maskwright::c;

namespace {

constexpr std::size_t kVocabularyCache = 512 << 20;  // as Limits.cache_bytes
constexpr std::size_t kMostTokens = 1 << 24;         // One stray stop id must not ask for gigabytes.

std::vector<u32> ids_below(std::size_t end, Span<const int32_t> ids, const char* name) {
  for (const int32_t id : ids) {
    if (id >= 0 && std::size_t(id) < end) continue;
    throw std::invalid_argument(std::string(name) + " holds " + std::to_string(id) +
                                ", but this vocabulary's ids run from 0 to " + std::to_string(end - 1));
  }
  return {ids.begin(), ids.end()};
}

// What a tokenizer says, unless the options say otherwise.
struct Tokens {
  std::vector<std::string_view> bytes;
  std::vector<u32> control_ids;
  bool drops_leading_space = false;
};

mw_vocabulary* new_vocabulary(Tokens tokens, const mw_vocabulary_options& options) {
  const std::size_t width = options.width ? options.width : tokens.bytes.size();
  require(width > 0 && width <= kHuge, "a vocabulary's width must be from 1 to 2147483647");
  require(options.leading_space <= MW_SPACE_DROPPED, "leading_space is no mw_leading_space");
  if (options.leading_space) tokens.drops_leading_space = options.leading_space == MW_SPACE_DROPPED;
  const Span<const int32_t> controls = array(options.control_ids, options.control_count);
  if (controls.data) tokens.control_ids = ids_below(tokens.bytes.size(), controls, "control_ids");
  const std::vector<u32> stops =
      ids_below(std::min(width, kMostTokens), array(options.stop_ids, options.stop_count), "stop_ids");
  for (const u32 stop : stops) tokens.bytes.resize(std::max<std::size_t>(tokens.bytes.size(), stop + 1));
  return new mw_vocabulary{std::make_shared<Vocabulary>(tokens.bytes, tokens.control_ids, stops, u32(width),
                                                        tokens.drops_leading_space,
                                                        options.cache_bytes ? options.cache_bytes : kVocabularyCache)};
}

std::vector<u32> words_of(std::string_view bytes) {
  std::vector<u32> words(bytes.size() / kWordBytes);
  for (std::size_t word = 0; word < words.size(); ++word) words[word] = word_at(bytes, word * kWordBytes);
  return words;
}

// They point into the answer.
Tokens tokens_of(const Message& answer) {
  Tokens tokens{{}, words_of(answer.at(3)), answer.at(4) == "1"};
  const std::string_view joined = answer[2];
  std::size_t start = 0;
  for (const u32 size : words_of(answer[1]))
    tokens.bytes.push_back(joined.substr(std::exchange(start, start + size), size));
  return tokens;
}

}  // namespace

mw_status mw_compiler_new(const mw_compiler_options* options, mw_compiler** compiler) {
  return create(compiler, [&] { return new mw_compiler{Compiler(options_or_defaults(options))}; });
}

void mw_compiler_free(mw_compiler* compiler) { delete compiler; }

size_t mw_compiler_pending(const mw_compiler* compiler) { return compiler ? compiler->compiler.pending() : 0; }

mw_status mw_vocabulary_new(const mw_bytes* tokens, size_t count, const mw_vocabulary_options* options,
                            mw_vocabulary** vocabulary) {
  return create(vocabulary, [&] {
    Tokens listed;
    for (const mw_bytes& token : array(tokens, count)) listed.bytes.push_back(text(token.data, token.size));
    return new_vocabulary(std::move(listed), options_or_defaults(options));
  });
}

mw_status mw_vocabulary_from_tokenizer(mw_compiler* compiler, const char* json, size_t size,
                                       const mw_vocabulary_options* options, mw_vocabulary** vocabulary) {
  return create(vocabulary, [&] {
    const mw_vocabulary_options known = options_or_defaults(options);
    const Message answer = given(compiler).compiler.read_tokenizer(text(json, size));
    return new_vocabulary(tokens_of(answer), known);
  });
}

void mw_vocabulary_free(mw_vocabulary* vocabulary) { delete vocabulary; }

size_t mw_vocabulary_words(const mw_vocabulary* vocabulary) {
  return vocabulary ? words_for(vocabulary->shared->trie->size) : 0;
}

mw_status mw_compile(mw_compiler* compiler, const char* kind, const char* spec, size_t size, const char* options,
                     mw_grammar** grammar) {
  return create(grammar, [&] {
    return new mw_grammar{given(compiler).compiler.compile(&given(kind), text(spec, size), options ? options : "")};
  });
}

mw_status mw_grammar_from_bytes(const void* bytes, size_t size, const mw_limits* limits, mw_grammar** grammar) {
  return create(grammar, [&] {
    const mw_limits own = options_or_defaults(limits);
    return new mw_grammar{load(text(bytes, size), {own.threads, own.search_states, own.call_steps, own.call_bytes,
                                                   own.reply_steps, own.token_steps})};
  });
}

mw_status mw_grammar_to_bytes(const mw_grammar* grammar, void* bytes, size_t capacity, size_t* size) {
  return guarded([&] {
    const Stored& stored = given(grammar).loaded->stored;
    const std::string written = to_bytes(*stored.source, stored.relaxed);
    given(size) = written.size();
    if (written.size() <= capacity) written.copy(&given(static_cast<char*>(bytes)), written.size());
  });
}

void mw_grammar_free(mw_grammar* grammar) { delete grammar; }

const char* mw_grammar_relaxed(const mw_grammar* grammar, size_t index) {
  return grammar && index < grammar->loaded->relaxed.size() ? grammar->loaded->relaxed[index].c_str() : nullptr;
}
