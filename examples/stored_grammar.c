/* Masks with a stored grammar, in a process that has no Python. The "model" writes ASCII, and guesses at random.
 *
 *     maskwright compile examples/person.schema.json -o person.mwg
 *     export PKG_CONFIG_PATH=$(maskwright library --pkg-config)
 *     cc examples/stored_grammar.c $(pkg-config --cflags --libs maskwright) -Wl,-rpath,"$PKG_CONFIG_PATH/.."
 *     ./a.out person.mwg */
#include <maskwright.h>
#include <stdio.h>
#include <stdlib.h>

enum { STOP = 128, WIDTH, WORDS = (WIDTH + 31) / 32 };

static void check(mw_status status) {
  if (status == MW_OK) return;
  fprintf(stderr, "%s\n", mw_last_error()->message);
  exit(1);
}

static mw_vocabulary* ascii_vocabulary(void) {
  char letters[STOP];
  mw_bytes tokens[WIDTH] = {{0}};
  for (int token = 0; token < STOP; ++token) {
    letters[token] = (char)token;
    tokens[token] = (mw_bytes){&letters[token], 1};
  }
  const int32_t stop = STOP;
  const mw_vocabulary_options options = {.size = sizeof options, .stop_ids = &stop, .stop_count = 1};
  mw_vocabulary* vocabulary;
  check(mw_vocabulary_new(tokens, WIDTH, &options, &vocabulary));
  return vocabulary;
}

static int32_t likeliest(const float* logits) {
  int32_t best = 0;
  for (int32_t token = 1; token < WIDTH; ++token) best = logits[token] > logits[best] ? token : best;
  return best;
}

int main(int count, char** arguments) {
  static char stored[1 << 24];
  FILE* file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file) {
    fprintf(stderr, "give a file that `maskwright compile` has written\n");
    return 2;
  }
  mw_grammar* grammar;
  check(mw_grammar_from_bytes(stored, fread(stored, 1, sizeof stored, file), NULL, &grammar));
  fclose(file);

  mw_vocabulary* vocabulary = ascii_vocabulary();
  const mw_matcher_options options = {.size = sizeof options, .max_tokens = 200};
  mw_matcher* matcher;
  check(mw_matcher_new(grammar, vocabulary, &options, &matcher));

  while (!mw_matcher_is_stopped(matcher)) {
    float logits[WIDTH];
    uint32_t mask[WORDS];
    for (int token = 0; token < WIDTH; ++token) logits[token] = (float)rand();
    check(mw_matcher_fill(matcher, mask, WORDS));
    check(mw_apply_mask(logits, MW_FLOAT32, WIDTH, 0, mask, WORDS));
    const int32_t token = likeliest(logits);
    check(mw_matcher_accept(matcher, token));
    putchar(token == STOP ? '\n' : token);
  }

  mw_matcher_free(matcher);
  mw_vocabulary_free(vocabulary);
  mw_grammar_free(grammar);
  return 0;
}
