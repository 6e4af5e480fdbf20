/* The library that TensorFold loads for its grammars, over libmaskwright. docs/c-library.md lists the differences from
 * the original. Failure is NULL or -1.
 *
 * A grammar is a matcher that never moves, so it keeps the vocabulary alive, and its forks are the replies. */
#include <maskwright.h>
#include <stdlib.h>
#include <string.h>

enum { TIMEOUT_MS = 5000, CACHE_BYTES = 256 << 20 };
enum { NOT_COVERED, READY, OVER_WORK, OVER_EDGES, OVER_BYTES }; /* of tfg_budget_status */

/* By TensorFold's number. Its specs are written for xgrammar. */
static const struct {
  const char *name, *options;
} KINDS[] = {
    {"json_object", NULL},
    {"json_schema", "{\"close_objects\": \"strict\"}"},
    {"regex", "{\"dialect\": \"ecma\"}"},
    {"choice", NULL},
    {"ebnf", NULL},
    {"structural_tag", "{\"close_objects\": \"strict\"}"},
};

/* No lock: it is immutable, and its handles lock themselves. */
typedef struct Compiler {
  mw_compiler* compiler;
  mw_vocabulary* vocabulary;
} Compiler;

/* Only tfg_budget sees the budget, which may differ at each call, so a second matcher follows the same tokens under it.
 * No lock: one thread steps a reply at a time. */
typedef struct Reply {
  mw_matcher* plain;
  mw_matcher* budgeted; /* NULL until it is armed, and once it has failed */
} Reply;

/* Writes one line, cut between characters. Returns NULL. */
static void* fail(const char* message, char* error, size_t capacity) {
  if (!error || !capacity) return NULL;
  size_t size = strlen(message) < capacity ? strlen(message) : capacity - 1;
  while (size && (message[size] & 0xC0) == 0x80) --size;
  for (size_t place = 0; place < size; ++place)
    error[place] = (unsigned char)message[place] < ' ' ? ' ' : message[place];
  error[size] = '\0';
  return NULL;
}

static void disarm(Reply* reply) {
  mw_matcher_free(reply->budgeted);
  reply->budgeted = NULL;
}

static mw_status lift_budget(mw_matcher* matcher) { return mw_matcher_set_tokens_left(matcher, UINT64_MAX); }

/* A fork for which the grammar has been priced, or NULL. */
static mw_matcher* budgeted_fork(mw_matcher* matcher) {
  mw_matcher* fork;
  if (mw_matcher_fork(matcher, &fork) == MW_OK && lift_budget(fork) == MW_OK) return fork;
  mw_matcher_free(fork);
  return NULL;
}

/* The budget of the last step does not bind the token. */
static mw_status follow(mw_matcher* budgeted, int32_t token) {
  const mw_status status = mw_matcher_accept(budgeted, token);
  return status == MW_REFUSED && lift_budget(budgeted) == MW_OK ? mw_matcher_accept(budgeted, token) : status;
}

static int keep_fitting(mw_matcher* budgeted, uint32_t* mask, size_t words) {
  uint32_t* fitting = malloc(words * sizeof *fitting);
  const int is_filled = fitting && mw_matcher_fill(budgeted, fitting, words) == MW_OK;
  for (size_t word = 0; is_filled && word < words; ++word) mask[word] &= fitting[word];
  free(fitting);
  return is_filled ? 0 : -1;
}

#pragma GCC visibility push(default)

void tfg_close(Compiler* self) {
  if (!self) return;
  mw_vocabulary_free(self->vocabulary);
  mw_compiler_free(self->compiler);
  free(self);
}

Compiler* tfg_open(const char* tokenizer, size_t size, int width, const int32_t* stops, int stop_count, char* error,
                   size_t capacity) {
  if (width <= 0 || stop_count < 0) return fail("the logits' width or the number of stops is wrong", error, capacity);
  const mw_compiler_options compiling = {
      .size = sizeof compiling, .timeout_ms = TIMEOUT_MS, .cache_bytes = CACHE_BYTES};
  /* A matcher may start in the middle of a reply, after its thinking, where no space is dropped. */
  const mw_vocabulary_options reading = {.size = sizeof reading,
                                         .stop_ids = stops,
                                         .stop_count = (size_t)stop_count,
                                         .width = (uint32_t)width,
                                         .leading_space = MW_SPACE_KEPT};
  Compiler* self = calloc(1, sizeof *self);
  if (!self) return fail("out of memory", error, capacity);
  if (mw_compiler_new(&compiling, &self->compiler) == MW_OK &&
      mw_vocabulary_from_tokenizer(self->compiler, tokenizer, size, &reading, &self->vocabulary) == MW_OK) {
    return self;
  }
  tfg_close(self);
  return fail(mw_last_error()->message, error, capacity);
}

int tfg_words(Compiler* self) { return self ? (int)mw_vocabulary_words(self->vocabulary) : -1; }

int tfg_compiling(Compiler* self) { return self ? (int)mw_compiler_pending(self->compiler) : -1; }

mw_matcher* tfg_compile(Compiler* self, int kind, const char* spec, size_t size, char* error, size_t capacity) {
  if (!self) return fail("there is no compiler", error, capacity);
  if ((size_t)kind >= sizeof KINDS / sizeof *KINDS) return fail("the kind of grammar is not known", error, capacity);
  mw_grammar* grammar;
  mw_matcher* start = NULL;
  if (mw_compile(self->compiler, KINDS[kind].name, spec, kind ? size : 0, KINDS[kind].options, &grammar) == MW_OK) {
    mw_matcher_new(grammar, self->vocabulary, NULL, &start);
    mw_grammar_free(grammar);
  }
  return start ? start : fail(mw_last_error()->message, error, capacity);
}

void tfg_free(mw_matcher* grammar) { mw_matcher_free(grammar); }

Reply* tfg_matcher(mw_matcher* grammar) {
  Reply* reply = calloc(1, sizeof *reply);
  if (reply && mw_matcher_fork(grammar, &reply->plain) == MW_OK) return reply;
  free(reply);
  return NULL;
}

void tfg_matcher_free(Reply* reply) {
  if (!reply) return;
  disarm(reply);
  mw_matcher_free(reply->plain);
  free(reply);
}

int tfg_terminated(Reply* reply) { return reply ? mw_matcher_is_stopped(reply->plain) : -1; }

int tfg_accept(Reply* reply, int32_t token) {
  if (!reply) return -1;
  if (mw_matcher_is_stopped(reply->plain)) return 0;
  const mw_status status = mw_matcher_accept(reply->plain, token);
  if (status != MW_OK) return status == MW_REFUSED ? 0 : -1;
  if (reply->budgeted && follow(reply->budgeted, token) != MW_OK) disarm(reply);
  return 1;
}

int tfg_rollback(Reply* reply, int count) {
  if (!reply || count < 0 || mw_matcher_rollback(reply->plain, (size_t)count) != MW_OK) return -1;
  if (reply->budgeted && mw_matcher_rollback(reply->budgeted, (size_t)count) != MW_OK) disarm(reply);
  return 0;
}

int tfg_fill(Reply* reply, int32_t* mask, int words) {
  return reply && words >= 0 && mw_matcher_fill(reply->plain, (uint32_t*)mask, (size_t)words) == MW_OK ? 0 : -1;
}

int tfg_drafts(Reply* reply, int32_t* tokens, int capacity) {
  size_t count;
  if (!reply || capacity < 0) return -1;
  return mw_matcher_forced_tokens(reply->plain, 1, tokens, (size_t)capacity, &count) == MW_OK ? (int)count : -1;
}

/* The text must be complete after `left` draws, and the stop token need not be one of them. If no token is known to
 * fit, the mask stays as it is: the reply is then cut short, where an empty mask would fail it. */
int tfg_budget(Reply* reply, int32_t* mask, int words, int left) {
  if (!reply || words < 0 || (words && !mask)) return -1;
  if (!words && !reply->budgeted) reply->budgeted = budgeted_fork(reply->plain);
  if (!reply->budgeted) return 1;
  if (!words || left < 1) return 0;
  const mw_status status = mw_matcher_set_tokens_left(reply->budgeted, (uint64_t)left + 1);
  if (status != MW_OK) return status == MW_BUDGET_ERROR ? 0 : -1;
  return keep_fitting(reply->budgeted, (uint32_t*)mask, (size_t)words);
}

int tfg_budget_status(mw_matcher* grammar) {
  mw_matcher* budgeted = budgeted_fork(grammar);
  if (budgeted) {
    mw_matcher_free(budgeted);
    return READY;
  }
  const mw_error* error = mw_last_error();
  if (error->status != MW_LIMIT_ERROR) return grammar ? NOT_COVERED : -1;
  if (!strcmp(error->limit, "call_steps") || !strcmp(error->limit, "reply_steps")) return OVER_WORK;
  return !strcmp(error->limit, "threads") || !strcmp(error->limit, "search_states") ? OVER_EDGES : OVER_BYTES;
}

int tfg_budget_ready(mw_matcher* grammar) {
  const int status = tfg_budget_status(grammar);
  return status > OVER_WORK ? OVER_WORK : status;
}

#pragma GCC visibility pop
