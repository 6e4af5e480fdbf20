/* What the two test programs share. Byte b is token b, and the tokens after STOP are longer. */
#include <maskwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                                      \
  do {                                                                                                        \
    if (condition) break;                                                                                     \
    fprintf(stderr, "%s:%d: %s; last error: %s\n", __FILE__, __LINE__, #condition, mw_last_error()->message); \
    exit(1);                                                                                                  \
  } while (0)
#define OK(call) CHECK((call) == MW_OK)

enum { STOP = 256, GO, PRICE, QUOTE_COLON, WIDTH = 300, WORDS = (WIDTH + 31) / 32 };

static mw_vocabulary* new_vocabulary(void) {
  static const char* const longer[] = {"</s>", "<go>", "price", "\":"};
  const int32_t stop = STOP, control = GO;
  const mw_vocabulary_options options = {.size = sizeof options,
                                         .stop_ids = &stop,
                                         .stop_count = 1,
                                         .control_ids = &control,
                                         .control_count = 1,
                                         .width = WIDTH};
  char bytes[STOP];
  mw_bytes tokens[QUOTE_COLON + 1];
  for (int token = 0; token < STOP; ++token) {
    bytes[token] = (char)token;
    tokens[token] = (mw_bytes){bytes + token, 1};
  }
  for (int token = STOP; token <= QUOTE_COLON; ++token) {
    tokens[token] = (mw_bytes){longer[token - STOP], strlen(longer[token - STOP])};
  }
  mw_vocabulary* vocabulary;
  OK(mw_vocabulary_new(tokens, QUOTE_COLON + 1, &options, &vocabulary));
  return vocabulary;
}

static size_t read_file(const char* path, unsigned char* bytes, size_t capacity) {
  FILE* file = fopen(path, "rb");
  CHECK(file);
  const size_t size = fread(bytes, 1, capacity, file);
  CHECK(size < capacity && fclose(file) == 0);
  return size;
}

static int allows(const uint32_t* mask, size_t token) { return mask[token / 32] >> token % 32 & 1; }

/* The same numbers on every platform. */
static uint32_t random_below(uint64_t* state, size_t end) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)((*state >> 33) % end);
}

/* The mask allows at least one. */
static int32_t random_token(uint64_t* state, const uint32_t* mask) {
  uint32_t token = random_below(state, WIDTH);
  for (int tried = 0; !allows(mask, token); token = (token + 1) % WIDTH) CHECK(++tried <= WIDTH);
  return (int32_t)token;
}
