/* The timed calls of library.py, so that no time goes to ctypes. Times are in microseconds. */
#define _POSIX_C_SOURCE 199309L
#include <maskwright.h>
#include <string.h>
#include <time.h>

static mw_compiler* compiler;
static mw_vocabulary* vocabulary;
static mw_grammar* grammar;
static uint32_t* mask;
static size_t words;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

/* Returns the error's message, or NULL. */
const char* start(const char* tokenizer, uint32_t width, const int32_t* stops, uint32_t stop_count, uint32_t* row) {
  const mw_compiler_options uncached = {.size = sizeof uncached, .cache_bytes = 1};
  const mw_vocabulary_options options = {
      .size = sizeof options, .stop_ids = stops, .stop_count = stop_count, .width = width};
  if (mw_compiler_new(&uncached, &compiler) ||
      mw_vocabulary_from_tokenizer(compiler, tokenizer, strlen(tokenizer), &options, &vocabulary)) {
    return mw_last_error()->message;
  }
  mask = row;
  words = mw_vocabulary_words(vocabulary);
  return NULL;
}

/* Negative if the schema is refused. */
double first_mask(const char* schema) {
  mw_grammar_free(grammar);
  mw_matcher* matcher = NULL;
  const double began = now();
  const int has_failed = mw_compile(compiler, "json_schema", schema, strlen(schema), NULL, &grammar) ||
                         mw_matcher_new(grammar, vocabulary, NULL, &matcher) || mw_matcher_fill(matcher, mask, words);
  mw_matcher_free(matcher);
  return has_failed ? -1 : now() - began;
}

/* With the last schema. Returns the number of steps, of which the last may be that of a token that is refused. */
int reply(const int32_t* tokens, int count, double* times) {
  mw_matcher* matcher;
  int steps = 0;
  for (mw_status status = mw_matcher_new(grammar, vocabulary, NULL, &matcher); !status && steps < count; ++steps) {
    const double began = now();
    status = mw_matcher_fill(matcher, mask, words);
    if (!status) status = mw_matcher_accept(matcher, tokens[steps]);
    times[steps] = now() - began;
  }
  mw_matcher_free(matcher);
  return steps;
}
