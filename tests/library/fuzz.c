/* Damages stored grammars and mends their checksums, so that the damage reaches the loader. What still loads is walked.
 * It is for the sanitizers, and prints how many loaded. A seed repeats its run.
 *
 *     fuzz SEED ROUNDS FILE... */
#include "program.h"

enum { HEADER = 20, CAPACITY = 1 << 16, STEPS = 24 };

static uint64_t state;

static void put_word(unsigned char* place, uint32_t word) {
  for (int byte = 0; byte < 4; ++byte) place[byte] = (unsigned char)(word >> 8 * byte);
}

static void seal(unsigned char* bytes, size_t size) {
  uint32_t remainder = ~0u;
  for (size_t place = HEADER; place < size; ++place) {
    remainder ^= bytes[place];
    for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320 : 0);
  }
  put_word(bytes + 12, (uint32_t)(size - HEADER));
  put_word(bytes + 16, ~remainder);
}

/* Most changes keep the layout, since those are the ones that get furthest. Returns the new size. */
static size_t damage(unsigned char* bytes, size_t size) {
  static const unsigned char huge[] = {0xFF, 0xFF, 0xFF, 0xFF, 0x07};
  const size_t place = HEADER + random_below(&state, size - HEADER),
               other = HEADER + random_below(&state, size - HEADER);
  switch (random_below(&state, 12)) {
    case 0:
      return place + 1;
    case 1:
      bytes[place] = (unsigned char)random_below(&state, 256);
      return size;
    case 2:
    case 3:
      memmove(bytes + place + sizeof huge, bytes + place + 1, size - place - 1);
      memcpy(bytes + place, huge, sizeof huge);
      return size + sizeof huge - 1;
    case 4:
    case 5:
      bytes[place] = bytes[other];
      return size;
    case 6:
    case 7:
      bytes[place] += random_below(&state, 2) ? 1 : -1;
      return size;
    default:
      bytes[place] = (unsigned char)random_below(&state, 12);
      return size;
  }
}

static int is_answer(mw_status status) {
  CHECK(status != MW_INTERNAL_ERROR);
  return status == MW_OK;
}

static void walk(const mw_grammar* grammar, const mw_vocabulary* vocabulary, uint64_t max_tokens) {
  const mw_matcher_options options = {.size = sizeof options, .max_tokens = max_tokens};
  mw_matcher* matcher;
  if (!is_answer(mw_matcher_new(grammar, vocabulary, &options, &matcher))) return;
  uint32_t mask[WORDS];
  int32_t forced[8];
  size_t count;
  for (int step = 0; step < STEPS && !mw_matcher_is_stopped(matcher); ++step) {
    if (!is_answer(mw_matcher_fill(matcher, mask, WORDS))) break;
    if (!is_answer(mw_matcher_accept(matcher, random_token(&state, mask)))) break;
    if (step == 3) is_answer(mw_matcher_forced_tokens(matcher, 0, forced, 8, &count));
    if (step % 4 == 1) is_answer(mw_matcher_guess_tokens(matcher, 0.01, forced, 8, &count));
  }
  mw_matcher_free(matcher);
}

int main(int count, char** arguments) {
  CHECK(count > 3);
  static unsigned char bytes[CAPACITY];
  const mw_limits limits = {sizeof limits, 2000, 2000, 300000, 32 << 20, 600000, 10000};
  mw_vocabulary* vocabulary = new_vocabulary();
  state = strtoull(arguments[1], NULL, 10);
  long loaded = 0;
  for (long round = atol(arguments[2]); round > 0; --round) {
    size_t size = read_file(arguments[3 + round % (count - 3)], bytes, CAPACITY / 2);
    for (int changes = 1 + random_below(&state, 3); changes; --changes) size = damage(bytes, size);
    seal(bytes, size);

    void* exact = memcpy(malloc(size), bytes, size); /* so that a sanitizer sees any read past the end */
    mw_grammar* grammar;
    const mw_status status = mw_grammar_from_bytes(exact, size, &limits, &grammar);
    free(exact);
    CHECK(status == MW_OK || status == MW_GRAMMAR_ERROR || status == MW_LIMIT_ERROR);
    if (status != MW_OK) continue;
    ++loaded;
    walk(grammar, vocabulary, 0);
    walk(grammar, vocabulary, 4 + random_below(&state, STEPS));
    mw_grammar_free(grammar);
  }
  mw_vocabulary_free(vocabulary);
  printf("%ld\n", loaded);
  return 0;
}
