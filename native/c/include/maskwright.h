/* maskwright: which tokens keep a language model's reply inside a JSON Schema, a regex or a grammar.
 *
 * Make one vocabulary for a model, one grammar for a spec, and one matcher for each reply:
 *
 *     mw_vocabulary_new(tokens, count, &vocabulary_options, &vocabulary);
 *     mw_compile(compiler, "json_schema", schema, strlen(schema), NULL, &grammar);  // or mw_grammar_from_bytes
 *     mw_matcher_new(grammar, vocabulary, NULL, &matcher);
 *     while (!mw_matcher_is_stopped(matcher)) {
 *       mw_matcher_fill(matcher, mask, words);
 *       mw_apply_mask(logits, MW_FLOAT32, width, 0, mask, words);
 *       mw_matcher_accept(matcher, sample(logits));
 *     }
 *
 * Errors. A function that can fail returns an mw_status, and mw_last_error has the details. After a failure a new
 * handle is NULL, and a matcher is where it was. After MW_INVALID_ARGUMENT no mask or row's status has been written.
 * Nothing throws, aborts, prints or installs a signal handler.
 *
 * Ownership. Free each handle once, in any order: a matcher keeps what it needs of its grammar and its vocabulary.
 * Freeing NULL does nothing. Buffers and texts stay the caller's, and are not used after the call. A text that comes
 * with a size is UTF-8 and needs no NUL.
 *
 * Options. Zero the struct, set `size` to its sizeof, and then set what you need. Zero is every field's default, and
 * NULL stands for all defaults. Later versions only add fields at the end; one that this library lacks must be zero.
 *
 * Threads. Every function may be called on any thread, and every handle may be shared, except while it is freed.
 * Different matchers step in parallel. Calls on one matcher take turns, as do those on forks made after its first
 * token. A call takes up to about 256 KB of stack, and must not be cancelled. After fork(), handles work in both
 * processes.
 *
 * Masks. A mask is mw_vocabulary_words words. Token t is allowed if bit t % 32 of word t / 32 is set. */
#ifndef MASKWRIGHT_H
#define MASKWRIGHT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Versions ---- */

/* Rises when something is added. Nothing is changed or removed. */
#define MW_INTERFACE_VERSION 1

/* That of the loaded library, which serves a program if it is at least the header's. */
uint32_t mw_interface_version(void);
/* The release, such as "0.1.0". */
const char* mw_version(void);

/* ---- Errors ---- */

typedef enum mw_status {
  MW_OK = 0,
  MW_REFUSED = 1,          /* the token is not allowed */
  MW_INVALID_ARGUMENT = 2, /* a NULL, a size or a number that cannot be right */
  MW_GRAMMAR_ERROR = 3,    /* a spec or stored bytes that are refused, or a grammar that the vocabulary cannot serve */
  MW_VOCABULARY_ERROR = 4, /* a tokenizer.json that cannot be read */
  MW_BUDGET_ERROR = 5,     /* too few tokens for a complete reply */
  MW_LIMIT_ERROR = 6,      /* too much work or memory; other matchers are not affected */
  MW_DEAD_END = 7,         /* the vocabulary lacks a byte or a stop token that the reply needs */
  MW_NO_COMPILER = 8,      /* no Python with this maskwright could be started */
  MW_COMPILER_FAILED = 9,  /* the child process died, or failed for no fault of the spec */
  MW_TIMEOUT = 10,         /* a compile took too long, or waited too long for a child */
  MW_INTERNAL_ERROR = 11
} mw_status;

/* Its texts end in a NUL. They are never NULL, but empty where they do not apply. */
typedef struct mw_error {
  mw_status status;
  const char* message;   /* where, what, and what to do */
  const char* pointer;   /* the place in a JSON spec, such as "#/properties/id" */
  uint32_t line, column; /* the place in a text, from 1; or 0 */
  const char* limit;     /* the name of the limit that was passed, such as "call_steps" */
  uint64_t needed;       /* after MW_BUDGET_ERROR, a number of tokens that would do */
} mw_error;

/* The last failure on this thread, valid until its next one. Never NULL. */
const mw_error* mw_last_error(void);

/* ---- Compilers ----
 *
 * Specs and tokenizers are read in child processes, which run the Python package maskwright. They start when they are
 * needed, are replaced if they die, and end with the compiler or the host. They get none of the host's descriptors,
 * blocked or ignored signals, or environment but LD_LIBRARY_PATH, and have a process group of their own.
 *
 * The interpreter is the first of: `python` below; the variable MASKWRIGHT_PYTHON; the one that `maskwright library
 * --install` recorded beside this library; the one into which pip installed this library. */

typedef struct mw_compiler mw_compiler;

typedef struct mw_compiler_options {
  size_t size;
  const char* python;  /* an absolute path */
  uint32_t children;   /* the most at once; 4. Further compiles wait, for up to 30 s. */
  uint32_t timeout_ms; /* for one compile, not counting a child's start; 10,000 */
  size_t cache_bytes;  /* about how much memory recent grammars may keep; 64 MiB. 1 keeps none. */
} mw_compiler_options;

mw_status mw_compiler_new(const mw_compiler_options* options, mw_compiler** compiler);
void mw_compiler_free(mw_compiler* compiler);
/* The compiles that are under way or waiting. */
size_t mw_compiler_pending(const mw_compiler* compiler);

/* ---- Vocabularies ----
 *
 * A vocabulary holds the cache that makes masks fast, so make one for a model and keep it. */

typedef struct mw_vocabulary mw_vocabulary;

typedef struct mw_bytes {
  const char* data;
  size_t size;
} mw_bytes;

typedef enum mw_leading_space {
  MW_SPACE_AS_TOKENIZER = 0, /* what the tokenizer.json says; without one, kept */
  MW_SPACE_KEPT = 1,
  MW_SPACE_DROPPED = 2 /* the host drops one space from the start of a reply, as SentencePiece does */
} mw_leading_space;

typedef struct mw_vocabulary_options {
  size_t size;
  const int32_t* stop_ids; /* the tokens that end a reply. With none, each matcher needs its own. */
  size_t stop_count;
  const int32_t* control_ids; /* tokens that are never text, and match only where a grammar names them; */
  size_t control_count;       /* if NULL, the markers among a tokenizer.json's added tokens */
  uint32_t width;             /* of the logits; the number of tokens */
  uint32_t leading_space;     /* an mw_leading_space */
  size_t cache_bytes;         /* 512 MiB */
} mw_vocabulary_options;

/* tokens[id] are the bytes that the token adds to a reply, or a control token's text. An empty one is never allowed,
 * unless it is a stop token. */
mw_status mw_vocabulary_new(const mw_bytes* tokens, size_t count, const mw_vocabulary_options* options,
                            mw_vocabulary** vocabulary);
/* From the text of a tokenizer.json, which names no stop tokens: give them in the options. */
mw_status mw_vocabulary_from_tokenizer(mw_compiler* compiler, const char* json, size_t size,
                                       const mw_vocabulary_options* options, mw_vocabulary** vocabulary);
void mw_vocabulary_free(mw_vocabulary* vocabulary);
/* The width divided by 32, rounded up. */
size_t mw_vocabulary_words(const mw_vocabulary* vocabulary);

/* ---- Grammars ----
 *
 * A grammar is immutable, and serves any vocabulary. */

typedef struct mw_grammar mw_grammar;

/* `kind` is "json_schema", "json_object" (with an empty spec), "regex", "choice" (a JSON list of strings), "ebnf",
 * "lark" or "structural_tag". `options` is NULL, or a JSON object with the options of Python's maskwright.compile:
 *
 *     {"whitespace": "compact", "close_objects": true, "limits": {"nesting": 20}}
 *
 * A recent spec comes from the cache, and threads that compile the same one share the work. */
mw_status mw_compile(mw_compiler* compiler, const char* kind, const char* spec, size_t size, const char* options,
                     mw_grammar** grammar);

/* The fields of Python's maskwright.Limits that hold while matching. */
typedef struct mw_limits {
  size_t size;
  uint64_t threads, search_states, call_steps, call_bytes, reply_steps, token_steps;
} mw_limits;

/* From what `maskwright compile` or mw_grammar_to_bytes wrote, on any platform. It needs no Python. Bytes that are
 * cut, changed or newer give MW_GRAMMAR_ERROR. Limits that are not zero take the place of the stored ones. */
mw_status mw_grammar_from_bytes(const void* bytes, size_t size, const mw_limits* limits, mw_grammar** grammar);
/* Sets `size`, and writes the bytes if they fit in `capacity`. Ask with NULL and 0 first. */
mw_status mw_grammar_to_bytes(const mw_grammar* grammar, void* bytes, size_t capacity, size_t* size);
void mw_grammar_free(mw_grammar* grammar);

/* Why a keyword is not enforced, and where: one for each that {"on_unsupported": "relax"} dropped. NULL after the
 * last. The text lives as long as the handle. */
const char* mw_grammar_relaxed(const mw_grammar* grammar, size_t index);

/* ---- Matchers ----
 *
 * A matcher follows one reply. After any token that it allows, the reply can still be finished. */

typedef struct mw_matcher mw_matcher;

typedef struct mw_matcher_options {
  size_t size;
  uint64_t max_tokens;     /* the reply is complete within so many, its stop token included; no budget */
  const int32_t* stop_ids; /* unless NULL, they take the place of the vocabulary's */
  size_t stop_count;
} mw_matcher_options;

mw_status mw_matcher_new(const mw_grammar* grammar, const mw_vocabulary* vocabulary, const mw_matcher_options* options,
                         mw_matcher** matcher);
/* An independent matcher at the same place, with the same tokens to roll back. */
mw_status mw_matcher_fork(mw_matcher* matcher, mw_matcher** fork);
void mw_matcher_free(mw_matcher* matcher);

/* Overwrites all `words`, which are at least the vocabulary's. After a stop token only stop tokens are allowed. A fill
 * that has begun and then fails allows no token. */
mw_status mw_matcher_fill(mw_matcher* matcher, uint32_t* mask, size_t words);
/* MW_REFUSED if the mask would not allow the token. No fill is needed first. */
mw_status mw_matcher_accept(mw_matcher* matcher, int32_t token);
/* Forgets the last `count` tokens, a stop token too, and restores the budget that the first of them was taken under. */
mw_status mw_matcher_rollback(mw_matcher* matcher, size_t count);
/* Sets a budget, or changes it: the reply is complete within `left` more tokens, its stop token included. */
mw_status mw_matcher_set_tokens_left(mw_matcher* matcher, uint64_t left);

/* 1 once a stop token has been taken, and otherwise 0. */
int mw_matcher_is_stopped(mw_matcher* matcher);
/* Sets `can_stop` to 1 if the reply is complete as it stands, and otherwise to 0. */
mw_status mw_matcher_can_stop(mw_matcher* matcher, int* can_stop);

/* Fills row i, which starts at masks + i * words, from matchers[i]. A NULL matcher allows every token. Up to `threads`
 * threads share the work if it is worth their start; 0 is one for each core. A row that fails allows no token, and the
 * others are still filled. The result is the first row's failure. `statuses`, unless NULL, gets each row's. */
mw_status mw_fill_masks(mw_matcher* const* matchers, size_t count, uint32_t* masks, size_t words, uint32_t threads,
                        mw_status* statuses);

/* For speculative decoding: fills count + 1 rows, and sets `legal` to the number of leading draft tokens that are
 * allowed. Row i, up to `legal`, is the mask after i of them. Later rows allow every token. The matcher stays put. */
mw_status mw_matcher_fill_draft_masks(mw_matcher* matcher, const int32_t* draft, size_t count, uint32_t* masks,
                                      size_t words, size_t* legal);
/* Writes up to `capacity` tokens that spell the text which must come next, and sets `count`. They are a draft to
 * verify, since the model may spell that text otherwise. Its last `held_back` bytes are left out, as the model may
 * join them to what follows. The matcher stays put. */
mw_status mw_matcher_forced_tokens(mw_matcher* matcher, uint32_t held_back, int32_t* tokens, size_t capacity,
                                   size_t* count);
/* Writes up to `capacity` likely next tokens, as a draft to verify, and sets `count`. All are legal, and none is a stop
 * token. The draft ends where its estimated chance of being right falls below `least_chance`, which is at most 1; 0
 * gives the default. The matcher stays put. */
mw_status mw_matcher_guess_tokens(mw_matcher* matcher, double least_chance, int32_t* tokens, size_t capacity,
                                  size_t* count);

/* ---- Logits ---- */

typedef enum mw_type { MW_FLOAT32 = 0, MW_FLOAT16 = 1, MW_BFLOAT16 = 2, MW_FLOAT64 = 3 } mw_type;

/* Stores minus infinity in each of `width` adjacent logits, in host memory, whose token is not allowed. Column c is
 * token `offset` + c, so a rank can mask its own shard. Tokens past the mask are not allowed. `type` is an mw_type. */
mw_status mw_apply_mask(void* logits, int type, size_t width, size_t offset, const uint32_t* mask, size_t words);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
