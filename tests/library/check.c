/* The C interface, in a process that has no Python. It prints a hash of many masks, which no platform may change.
 *
 *     check tests/grammar/stored/schema.1.mwg */
#include <math.h>
#include <pthread.h>

#include "program.h"

static unsigned char stored[1 << 16];
static size_t stored_size;
static mw_vocabulary* vocabulary;
static mw_grammar* grammar;

static void take(mw_matcher* matcher, const char* text) {
  for (; *text; ++text) OK(mw_matcher_accept(matcher, (unsigned char)*text));
}

static mw_matcher* after(const char* text) {
  mw_matcher* matcher;
  OK(mw_matcher_new(grammar, vocabulary, NULL, &matcher));
  take(matcher, text);
  return matcher;
}

/* Whether the matcher allows just these bytes. */
static int allows_only(mw_matcher* matcher, const char* bytes) {
  uint32_t mask[WORDS + 1], expected[WORDS + 1] = {0};
  memset(mask, 0x55, sizeof mask);
  OK(mw_matcher_fill(matcher, mask, WORDS + 1));
  for (; *bytes; ++bytes) expected[*bytes / 32] |= 1u << *bytes % 32;
  return !memcmp(mask, expected, sizeof mask);
}

static void stored_bytes(void) {
  static unsigned char copy[sizeof stored];
  size_t size;
  OK(mw_grammar_to_bytes(grammar, NULL, 0, &size));
  CHECK(size == stored_size);
  OK(mw_grammar_to_bytes(grammar, copy, size, &size));
  CHECK(!memcmp(copy, stored, size));
  CHECK(strstr(mw_grammar_relaxed(grammar, 0), "#/properties/code/pattern: ") && !mw_grammar_relaxed(grammar, 1));

  mw_grammar* other = grammar;
  CHECK(mw_grammar_from_bytes(copy, size - 1, NULL, &other) == MW_GRAMMAR_ERROR && !other);
  CHECK(mw_last_error()->status == MW_GRAMMAR_ERROR && strstr(mw_last_error()->message, "cut short"));
}

static void steps(void) {
  mw_matcher *matcher = after(""), *fork;
  int can_stop;
  CHECK(allows_only(matcher, "{"));
  CHECK(mw_matcher_accept(matcher, '[') == MW_REFUSED && mw_matcher_accept(matcher, -1) == MW_REFUSED);
  take(matcher, "{\"price\": 1.7");
  CHECK(allows_only(matcher, "5"));
  OK(mw_matcher_fork(matcher, &fork));
  take(matcher, "5}");
  CHECK(mw_matcher_can_stop(matcher, &can_stop) == MW_OK && can_stop && !mw_matcher_is_stopped(matcher));
  CHECK(mw_matcher_accept(matcher, STOP) == MW_OK && mw_matcher_is_stopped(matcher));
  CHECK(mw_matcher_can_stop(fork, &can_stop) == MW_OK && !can_stop);
  CHECK(mw_matcher_rollback(matcher, 3) == MW_OK && allows_only(matcher, "5"));
  mw_matcher_free(matcher);
  CHECK(mw_matcher_rollback(fork, 14) == MW_INVALID_ARGUMENT);
  CHECK(mw_matcher_rollback(fork, 13) == MW_OK && allows_only(fork, "{"));
  mw_matcher_free(fork);
}

static void own_stops(void) {
  const int32_t stop = WIDTH - 1;
  const mw_matcher_options options = {.size = sizeof options, .stop_ids = &stop, .stop_count = 1};
  mw_matcher* matcher;
  OK(mw_matcher_new(grammar, vocabulary, &options, &matcher));
  take(matcher, "{\"price\":1}");
  CHECK(mw_matcher_accept(matcher, STOP) == MW_REFUSED && mw_matcher_accept(matcher, stop) == MW_OK);
  mw_matcher_free(matcher);
}

static void budgets(void) {
  mw_matcher_options options = {.size = sizeof options, .max_tokens = 2};
  mw_matcher* matcher;
  CHECK(mw_matcher_new(grammar, vocabulary, &options, &matcher) == MW_BUDGET_ERROR);
  options.max_tokens = mw_last_error()->needed;
  OK(mw_matcher_new(grammar, vocabulary, &options, &matcher));
  CHECK(mw_matcher_accept(matcher, '{') == MW_OK && mw_matcher_accept(matcher, ' ') == MW_REFUSED);
  mw_matcher_free(matcher);

  matcher = after("{\"price\": 1");
  CHECK(mw_matcher_set_tokens_left(matcher, 1) == MW_BUDGET_ERROR && mw_last_error()->needed == 2);
  CHECK(mw_matcher_set_tokens_left(matcher, 2) == MW_OK && allows_only(matcher, "}"));
  CHECK(mw_matcher_set_tokens_left(matcher, 3) == MW_OK && allows_only(matcher, "} \t\r\n"));
  take(matcher, " ");
  CHECK(allows_only(matcher, "}"));
  OK(mw_matcher_set_tokens_left(matcher, 100));
  CHECK(mw_matcher_rollback(matcher, 1) == MW_OK && allows_only(matcher, "} \t\r\n"));
  mw_matcher_free(matcher);
}

static void drafts(void) {
  mw_matcher* matcher = after("{\"");
  int32_t forced[4] = {0};
  size_t count;
  OK(mw_matcher_forced_tokens(matcher, 0, forced, 1, &count));
  CHECK(count == 1 && forced[0] == PRICE && forced[1] == 0);
  OK(mw_matcher_forced_tokens(matcher, 0, forced, 4, &count));
  CHECK(count == 2 && forced[1] == '"');
  OK(mw_matcher_forced_tokens(matcher, 1, forced, 4, &count));
  CHECK(count == 1);

  int32_t guessed[4] = {0};
  OK(mw_matcher_guess_tokens(matcher, 0, guessed, 1, &count));
  CHECK(count == 1 && guessed[0] == PRICE && guessed[1] == 0);
  OK(mw_matcher_guess_tokens(matcher, 0, guessed, 4, &count));
  CHECK(count == 3 && guessed[1] == QUOTE_COLON && guessed[2] == ' ');
  CHECK(mw_matcher_guess_tokens(matcher, 2, guessed, 4, &count) != MW_OK && count == 0);

  const int32_t draft[] = {PRICE, QUOTE_COLON, 'x'};
  uint32_t masks[4][WORDS];
  OK(mw_matcher_fill_draft_masks(matcher, draft, 3, masks[0], WORDS, &count));
  CHECK(count == 2 && allows(masks[0], PRICE) && allows(masks[1], QUOTE_COLON));
  CHECK(allows(masks[2], '1') && !allows(masks[2], 'x') && allows(masks[3], 'x'));
  OK(mw_matcher_accept(matcher, PRICE));
  mw_matcher_free(matcher);
}

static void batches(void) {
  const mw_matcher_options endless = {.size = sizeof endless, .stop_ids = &(int32_t){0}, .stop_count = 0};
  mw_matcher* matchers[] = {after("{\"price\": 1.7"), NULL, NULL, after("")};
  OK(mw_matcher_new(grammar, vocabulary, &endless, &matchers[2]));
  take(matchers[2], "{\"price\":1}");
  uint32_t masks[4][WORDS], none[WORDS] = {0};
  mw_status statuses[4];
  CHECK(mw_fill_masks(matchers, 4, masks[0], WORDS, 0, statuses) == MW_DEAD_END);
  CHECK(statuses[0] == MW_OK && statuses[1] == MW_OK && statuses[2] == MW_DEAD_END && statuses[3] == MW_OK);
  CHECK(allows(masks[0], '5') && allows(masks[1], 'x') && !memcmp(masks[2], none, sizeof none) &&
        allows(masks[3], '{'));
  OK(mw_fill_masks(matchers, 2, masks[0], WORDS, 1, NULL));
  for (int row = 0; row < 4; ++row) mw_matcher_free(matchers[row]);
}

static void limits(void) {
  const mw_limits limits = {.size = sizeof limits, .call_steps = 10};
  mw_grammar* limited;
  mw_matcher* matcher;
  OK(mw_grammar_from_bytes(stored, stored_size, &limits, &limited));
  mw_status status = mw_matcher_new(limited, vocabulary, NULL, &matcher);
  for (const char* text = "{\"price\": 1.75}"; *text && status == MW_OK; ++text) {
    status = mw_matcher_accept(matcher, *text);
  }
  CHECK(status == MW_LIMIT_ERROR && !strcmp(mw_last_error()->limit, "call_steps"));
  mw_matcher_free(matcher);
  mw_grammar_free(limited);
}

static void bad_arguments(void) {
  mw_matcher *matcher = after(""), *other;
  uint32_t mask[WORDS];
  CHECK(mw_matcher_fill(matcher, mask, WORDS - 1) == MW_INVALID_ARGUMENT);
  CHECK(mw_matcher_fill(matcher, NULL, WORDS) == MW_INVALID_ARGUMENT);
  CHECK(mw_matcher_fill(NULL, mask, WORDS) == MW_INVALID_ARGUMENT);
  CHECK(mw_matcher_new(grammar, NULL, NULL, &other) == MW_INVALID_ARGUMENT);
  CHECK(mw_matcher_fork(matcher, NULL) == MW_INVALID_ARGUMENT);
  CHECK(mw_apply_mask(mask, 99, 1, 0, mask, 1) == MW_INVALID_ARGUMENT);
  mw_matcher_free(matcher);

  const mw_vocabulary_options outside = {.size = sizeof outside, .stop_ids = &(int32_t){1}, .stop_count = 1};
  mw_vocabulary* none;
  CHECK(mw_vocabulary_new(&(mw_bytes){"a", 1}, 1, &outside, &none) == MW_INVALID_ARGUMENT);
  CHECK(mw_vocabulary_new(NULL, 0, NULL, &none) == MW_INVALID_ARGUMENT);
}

static void other_headers(void) {
  struct {
    mw_matcher_options known;
    uint64_t later;
  } newer = {{.size = sizeof newer}, 0};
  mw_matcher* matcher;
  OK(mw_matcher_new(grammar, vocabulary, &newer.known, &matcher));
  mw_matcher_free(matcher);
  newer.later = 1;
  CHECK(mw_matcher_new(grammar, vocabulary, &newer.known, &matcher) == MW_INVALID_ARGUMENT);

  mw_matcher_options older = {.size = 0, .max_tokens = 1};
  CHECK(mw_matcher_new(grammar, vocabulary, &older, &matcher) == MW_INVALID_ARGUMENT);
  older.size = offsetof(mw_matcher_options, max_tokens);
  OK(mw_matcher_new(grammar, vocabulary, &older, &matcher));
  mw_matcher_free(matcher);
  CHECK(mw_interface_version() == MW_INTERFACE_VERSION && strchr(mw_version(), '.'));
}

static void no_python(void) {
  const mw_compiler_options options = {.size = sizeof options, .python = "/nowhere/python"};
  mw_compiler* compiler;
  mw_grammar* none;
  OK(mw_compiler_new(&options, &compiler));
  CHECK(mw_compile(compiler, "regex", "a", 1, NULL, &none) == MW_NO_COMPILER);
  CHECK(strstr(mw_last_error()->message, "install Python"));
  mw_compiler_free(compiler);
}

/* Words that are empty, full, nearly full and mixed take different paths. */
static void logits_of(mw_type type, const void* minus_infinity, size_t size) {
  enum { MASK_WORDS = 70, MOST = 32 * MASK_WORDS + 50 };
  static unsigned char before[8 * MOST + 1], logits[sizeof before];
  uint32_t mask[MASK_WORDS];
  uint64_t state = size;
  for (int round = 0; round < 50; ++round) {
    for (size_t word = 0; word < MASK_WORDS; ++word) {
      const uint32_t mixed = random_below(&state, 1 << 16) << 16 | random_below(&state, 1 << 16);
      const uint32_t kinds[] = {0, ~0u, ~(1u << mixed % 32), mixed};
      mask[word] = kinds[random_below(&state, 4)];
    }
    for (size_t byte = 0; byte < sizeof before; ++byte) logits[byte] = before[byte] = random_below(&state, 256);
    const size_t offset = random_below(&state, 100), width = random_below(&state, MOST), skew = round % 2;
    OK(mw_apply_mask(logits + skew, type, width, offset, mask, MASK_WORDS));
    for (size_t column = 0; column < MOST; ++column) {
      const size_t token = offset + column, place = skew + column * size;
      const int is_kept = column >= width || (token < 32 * MASK_WORDS && allows(mask, token));
      CHECK(!memcmp(logits + place, is_kept ? before + place : minus_infinity, size));
    }
  }
}

/* Random replies, each of which must end within its budget. */
static void* walk(void* result) {
  uint64_t state = 1, hash = 0;
  for (uint64_t most = 10; most < 120; ++most) {
    const mw_matcher_options options = {.size = sizeof options, .max_tokens = most};
    mw_matcher* matcher;
    OK(mw_matcher_new(grammar, vocabulary, &options, &matcher));
    for (uint64_t taken = 0; !mw_matcher_is_stopped(matcher); ++taken) {
      uint32_t mask[WORDS];
      CHECK(taken < most && mw_matcher_fill(matcher, mask, WORDS) == MW_OK);
      OK(mw_matcher_accept(matcher, random_token(&state, mask)));
      for (int word = 0; word < WORDS; ++word) hash = hash * 1099511628211u + mask[word];
    }
    mw_matcher_free(matcher);
  }
  *(uint64_t*)result = hash;
  return NULL;
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  stored_size = read_file(arguments[1], stored, sizeof stored);
  OK(mw_grammar_from_bytes(stored, stored_size, NULL, &grammar));
  vocabulary = new_vocabulary();
  CHECK(mw_vocabulary_words(vocabulary) == WORDS);

  pthread_t threads[3];
  uint64_t hashes[3];
  for (int thread = 0; thread < 3; ++thread) CHECK(!pthread_create(&threads[thread], NULL, walk, &hashes[thread]));
  stored_bytes();
  steps();
  own_stops();
  budgets();
  drafts();
  batches();
  limits();
  bad_arguments();
  other_headers();
  no_python();
  logits_of(MW_FLOAT32, &(float){-INFINITY}, sizeof(float));
  logits_of(MW_FLOAT64, &(double){-INFINITY}, sizeof(double));
  logits_of(MW_FLOAT16, &(uint16_t){0xFC00}, 2);
  logits_of(MW_BFLOAT16, &(uint16_t){0xFF80}, 2);
  for (int thread = 0; thread < 3; ++thread) CHECK(!pthread_join(threads[thread], NULL) && hashes[thread] == hashes[0]);

  mw_matcher* last = after("");
  mw_grammar_free(grammar);
  mw_vocabulary_free(vocabulary);
  CHECK(allows_only(last, "{"));
  mw_matcher_free(last);
  printf("masks %016llx\n", (unsigned long long)hashes[0]);
  return 0;
}
