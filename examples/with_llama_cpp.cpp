// A sampler for llama.cpp's chain, which holds a completion to a stored grammar. docs/c-library.md builds it.
//
//     with_llama_cpp MODEL.gguf GRAMMAR.mwg PROMPT [MAX_TOKENS]
#include <llama.h>
#include <maskwright.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(mw_status status) {
  if (status != MW_OK) throw std::runtime_error(mw_last_error()->message);
}

// A control token gives its text.
std::string piece_of(const llama_vocab* table, llama_token token) {
  std::string piece(std::abs(llama_token_to_piece(table, token, nullptr, 0, 0, true)), '\0');
  llama_token_to_piece(table, token, piece.data(), int32_t(piece.size()), 0, true);
  return piece;
}

Owned<mw_vocabulary> vocabulary_of(const llama_vocab* table) {
  constexpr int kAdded = LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_USER_DEFINED | LLAMA_TOKEN_ATTR_UNKNOWN;
  std::vector<std::string> pieces(llama_vocab_n_tokens(table));
  std::vector<mw_bytes> tokens;
  std::vector<int32_t> stops, controls;
  for (std::string& piece : pieces) {
    const auto token = llama_token(tokens.size());
    const int attributes = llama_vocab_get_attr(table, token);
    if (!(attributes & LLAMA_TOKEN_ATTR_UNUSED)) piece = piece_of(table, token);
    tokens.push_back({piece.data(), piece.size()});
    const bool is_blank = piece.find_first_not_of(" \t\r\n") == piece.npos;
    if (attributes & kAdded && !is_blank) controls.push_back(token);
    if (llama_vocab_is_eog(table, token)) stops.push_back(token);
  }
  mw_vocabulary_options options{};
  options.size = sizeof options;
  options.stop_ids = stops.data();
  options.stop_count = stops.size();
  options.control_ids = controls.data();
  options.control_count = controls.size();
  mw_vocabulary* vocabulary;
  check(mw_vocabulary_new(tokens.data(), tokens.size(), &options, &vocabulary));
  return {vocabulary, mw_vocabulary_free};
}

// llama.cpp's callbacks cannot report a failure. So one forces a stop token, and the caller reads `error`.
struct Constraint {
  Owned<mw_matcher> matcher;
  std::vector<uint32_t> mask;
  llama_token stop;
  size_t taken = 0;
  std::string error = "";

  static Constraint& of(const llama_sampler* sampler) { return *static_cast<Constraint*>(sampler->ctx); }

  bool succeeds(mw_status status) {
    if (status != MW_OK && error.empty()) error = mw_last_error()->message;
    return error.empty();
  }

  // Candidates may be in any order, so each is looked up by its id.
  void apply(llama_token_data_array& candidates) {
    const bool is_filled = succeeds(mw_matcher_fill(matcher.get(), mask.data(), mask.size()));
    for (size_t place = 0; place < candidates.size; ++place) {
      llama_token_data& candidate = candidates.data[place];
      const bool is_allowed = is_filled ? mask[candidate.id / 32] >> candidate.id % 32 & 1 : candidate.id == stop;
      if (!is_allowed) candidate.logit = -INFINITY;
    }
    candidates.sorted = false;
  }

  void accept(llama_token token) { taken += succeeds(mw_matcher_accept(matcher.get(), token)); }

  void reset() {
    error.clear();
    if (succeeds(mw_matcher_rollback(matcher.get(), taken))) taken = 0;
  }

  Constraint* clone() {
    mw_matcher* fork;
    succeeds(mw_matcher_fork(matcher.get(), &fork));
    return new Constraint{{fork, mw_matcher_free}, mask, stop, taken, error};
  }
};

// It owns the constraint.
llama_sampler* new_sampler(Constraint* constraint) {
  static llama_sampler_i methods = [] {
    llama_sampler_i own{};
    own.name = [](const llama_sampler*) { return "maskwright"; };
    own.accept = [](llama_sampler* self, llama_token token) { Constraint::of(self).accept(token); };
    own.apply = [](llama_sampler* self, llama_token_data_array* all) { Constraint::of(self).apply(*all); };
    own.reset = [](llama_sampler* self) { Constraint::of(self).reset(); };
    own.clone = [](const llama_sampler* self) { return new_sampler(Constraint::of(self).clone()); };
    own.free = [](llama_sampler* self) { delete &Constraint::of(self); };
    return own;
  }();
  return llama_sampler_init(&methods, constraint);
}

Constraint* new_constraint(const llama_vocab* table, const std::string& grammar_path, uint64_t max_tokens) {
  std::ifstream file(grammar_path, std::ios::binary);
  if (!file) throw std::runtime_error(grammar_path + " cannot be read");
  const std::string stored(std::istreambuf_iterator<char>(file), {});
  mw_grammar* loaded;
  check(mw_grammar_from_bytes(stored.data(), stored.size(), nullptr, &loaded));
  const Owned<mw_grammar> grammar(loaded, mw_grammar_free);
  const Owned<mw_vocabulary> vocabulary = vocabulary_of(table);  // A server would keep it for all replies.

  mw_matcher_options options{};
  options.size = sizeof options;
  options.max_tokens = max_tokens;
  mw_matcher* matcher;
  check(mw_matcher_new(grammar.get(), vocabulary.get(), &options, &matcher));
  const std::vector<uint32_t> mask(mw_vocabulary_words(vocabulary.get()));
  return new Constraint{{matcher, mw_matcher_free}, mask, llama_vocab_eos(table)};
}

std::vector<llama_token> tokens_of(const llama_vocab* table, const std::string& text) {
  const auto size = int32_t(text.size());
  std::vector<llama_token> tokens(std::abs(llama_tokenize(table, text.data(), size, nullptr, 0, true, true)));
  llama_tokenize(table, text.data(), size, tokens.data(), int32_t(tokens.size()), true, true);
  return tokens;
}

void complete(const char* model_path, const char* grammar_path, const char* prompt, uint32_t max_tokens) {
  const Owned<llama_model> model(llama_model_load_from_file(model_path, llama_model_default_params()),
                                 llama_model_free);
  if (!model) throw std::runtime_error("the model cannot be loaded");
  const llama_vocab* table = llama_model_get_vocab(model.get());
  std::vector<llama_token> pending = tokens_of(table, prompt);
  llama_context_params sizes = llama_context_default_params();
  sizes.n_ctx = sizes.n_batch = uint32_t(pending.size()) + max_tokens;
  sizes.n_threads = sizes.n_threads_batch = 2;
  const Owned<llama_context> context(llama_init_from_model(model.get(), sizes), llama_free);
  if (!context) throw std::runtime_error("the model's context cannot be made");

  // The mask comes first, or top-k could leave no token that it allows.
  const Owned<llama_sampler> chain(llama_sampler_chain_init(llama_sampler_chain_default_params()), llama_sampler_free);
  Constraint* constraint = new_constraint(table, grammar_path, max_tokens);
  llama_sampler_chain_add(chain.get(), new_sampler(constraint));
  llama_sampler_chain_add(chain.get(), llama_sampler_init_top_k(40));
  llama_sampler_chain_add(chain.get(), llama_sampler_init_temp(0.8f));
  llama_sampler_chain_add(chain.get(), llama_sampler_init_dist(0));

  while (true) {
    const llama_batch batch = llama_batch_get_one(pending.data(), int32_t(pending.size()));
    if (llama_decode(context.get(), batch) != 0) throw std::runtime_error("the model has failed");
    const llama_token token = llama_sampler_sample(chain.get(), context.get(), -1);
    if (!constraint->error.empty()) throw std::runtime_error(constraint->error);
    if (llama_vocab_is_eog(table, token)) return;
    std::cout << piece_of(table, token) << std::flush;
    pending = {token};
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4 && count != 5) throw std::runtime_error("usage: with_llama_cpp MODEL GRAMMAR PROMPT [MAX_TOKENS]");
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) { std::cerr << (level == GGML_LOG_LEVEL_ERROR ? text : ""); },
      nullptr);
  ggml_backend_load_all();
  complete(arguments[1], arguments[2], arguments[3], count == 5 ? std::max(std::stoi(arguments[4]), 1) : 256);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
