#include "parse/parser.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

const Position kDead;
const Closure kNoThreads;

}  // namespace

class Parser::Borrowed {
 public:
  explicit Borrowed(Parser& parser) : parser_(parser) {
    if (parser.borrowed_ == parser.successors_.size()) parser.successors_.push_back(std::make_unique<Successors>());
    own_ = parser.successors_[parser.borrowed_++].get();
    own_->threads.clear();
    own_->ended.clear();
  }
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() { --parser_.borrowed_; }

  Successors& operator*() const { return *own_; }
  Successors* operator->() const { return own_; }

 private:
  Parser& parser_;
  Successors* own_;
};

Parser::Parser(const Program& program, Store& store, const Stops& stops)
    : program(program),
      store(store),
      stops(stops),
      frames(program, store.automaton, arena),
      automaton_(store.automaton),
      positions_(arena),
      steps_(arena),
      texts_(arena),
      extras_(arena),
      after_keys_(arena),
      after_items_(arena),
      new_items_(arena) {}

const Text* Parser::shared_text(const Text* before, u8 byte) {
  return texts_.get(address(before), byte, [&] { return arena.make(Text{before, byte}); });
}

void Parser::read_in_terminal(const Thread& thread, u8 byte, Successors& next) {
  const State* state = automaton_.step(thread.state, byte);
  if (state == automaton_.dead()) return;
  if (thread.kind == Thread::kTerminal) {
    if (state->accepting) next.ended.push_back(thread.frame);
    if (!state->final) next.threads.emplace_back(thread).state = state;
    return;
  }
  const Taken taken = thread.taken.narrow(thread.words(), byte);
  if (!has_free_key(automaton_, state, taken, thread.words())) return;
  const Text* text = shares_texts ? shared_text(thread.text, byte) : arena.make(Text{thread.text, byte});
  next.threads.push_back({Thread::kExtra, thread.index, thread.frame, state, thread.node, taken, text});
}

void Parser::read_in_words(const Thread& thread, u8 byte, Successors& next) {
  const Range range = thread.words().narrow(thread.taken.declared, byte);
  const bool ends = thread.words().ends(range);
  if (ends && thread.allows({range.begin, range.begin + 1}))
    next.ended.push_back(frames.after_word(thread, range.begin));
  if (thread.allows({range.begin + ends, range.end})) next.threads.emplace_back(thread).taken.declared = range;
}

void Parser::read_in_counted(const Thread& thread, Input input, Successors& next) {
  const Borrowed nested(*this);
  const Position* inner = as_inner(intern(deeper([&] { return read(*thread.inner, input, *nested); })));
  if (!inner) return;
  if (inner->can_stop) next.ended.push_back(thread.frame);
  next.threads.emplace_back(thread).inner = inner;
}

inline void Parser::read(const Thread& thread, Input input, Successors& next) {
  if (thread.kind == Thread::kCounted) return read_in_counted(thread, input, next);
  if (thread.kind == Thread::kTokens) {
    if (input >= kWholeToken && thread.node->has_token(input - kWholeToken)) next.ended.push_back(thread.frame);
  } else if (input < kWholeToken && thread.kind == Thread::kItem) {
    if (const auto moved = read_in_item(thread, u8(input))) next.threads.push_back(*moved);
  } else if (input < kWholeToken && thread.state) {
    read_in_terminal(thread, u8(input), next);
  } else if (input < kWholeToken) {
    read_in_words(thread, u8(input), next);
  }
}

void Parser::read(const Closure& closure, Input input, Successors& next) {
  if (!(input < kWholeToken ? closure.first.has(u8(input)) : closure.has_tokens)) return;
  Fuel::spend(2 * closure.threads.size);
  for (const Thread& thread : closure.threads) read(thread, input, next);
}

Position Parser::read(const Position& position, Input input, Successors& next) {
  Fuel::spend(3 + 2 * position.threads.size);
  next.threads.clear();
  next.ended.clear();
  if (position.ended) read(frames.closure(position.ended), input, next);
  for (const Thread& thread : position.threads) {
    read(thread, input, next);
    if (!thread.is_whole()) continue;
    // A free key or an item is remembered only once something that can follow it comes.
    const Closure& guessed = frames.closure(after_any(thread));
    if (input < kWholeToken && !guessed.first.has(u8(input))) continue;
    read(exact_closure_after(thread), input, next);
  }
  return gather(next);
}

Position Parser::gather(Successors& next) {
  frames.merge(next.threads);
  next.settled.swap(next.threads);
  return {span_of(next.settled), frames.join(next.ended)};
}

Position Parser::keep(const Position& position) {
  return {arena.copy(position.threads.data, position.threads.size), position.ended};
}

Position Parser::advance(Position position, std::string_view bytes) {
  if (bytes.empty()) return position;
  const Borrowed next(*this);
  for (const u8 byte : bytes) {
    position = read(position, byte, *next);
    if (!position.is_live()) return {};
  }
  return keep(position);
}

Position Parser::after_token(Position position, u32 token, bool is_first) {
  const Trie& trie = store.trie;
  const bool is_stop = stops.has(token);
  if (!is_stop) position = begin_token(position);  // A stop token counts against no node.

  std::string_view text = trie.spelling(token);
  const bool is_spelled = is_stop ? trie.is_control(token) : !text.empty();
  if (is_spelled && is_first && trie.drops_leading_space && text[0] == ' ') text.remove_prefix(1);
  const Position by_spelling = is_spelled ? advance(position, text) : Position();
  if (!program.has_tokens) return by_spelling;

  const Borrowed next(*this);
  return unite(by_spelling, read(position, kWholeToken + token, *next));
}

Position Parser::unite(const Position& a, const Position& b) {
  const Borrowed next(*this);
  for (const Position* part : {&a, &b}) {
    next->threads.insert(next->threads.end(), part->threads.begin(), part->threads.end());
    if (part->ended) next->ended.push_back(part->ended);
  }
  return keep(gather(*next));
}

Position Parser::count_token(const Position& position) {
  Fuel::spend(3 + position.threads.size);
  auto is_counted = [](const Thread& thread) { return thread.kind == Thread::kCounted; };
  if (std::none_of(position.threads.begin(), position.threads.end(), is_counted)) return position;
  const Borrowed next(*this);
  for (Thread thread : position.threads) {
    if (is_counted(thread)) {
      if (thread.index-- == 0) continue;
      thread.inner = intern(deeper([&] { return count_token(*thread.inner); }));
      if (!thread.inner) continue;
    }
    next->threads.push_back(thread);
  }
  if (position.ended) next->ended.push_back(position.ended);
  return keep(gather(*next));
}

const Position* Parser::intern(const Position& position) {
  if (!position.is_live()) return nullptr;
  Fuel::spend(5 + 2 * position.threads.size);
  u64 hash = mix(0, address(position.ended));
  for (const Thread& thread : position.threads) {
    const Range range = thread.taken.declared;
    hash = mix(mix(hash, address(thread.frame)), address(thread.state) + address(thread.node));
    hash = mix(mix(hash, address(thread.text) + address(thread.inner)),
               u64(range.begin) << 32 | (range.depth + thread.index));
  }
  auto equal = [&](const Position& other) {
    return other.ended == position.ended && are_equal(other.threads, position.threads);
  };
  return positions_.intern(hash, equal,
                           [&] { return arena.make(Position{keep(position).threads, position.ended, hash}); });
}

const Position* Parser::step(const Position* interned, u8 byte) {
  const Position* result = steps_.get(address(interned), byte, [&] {
    const Borrowed next(*this);
    const Position* live = intern(read(*interned, byte, *next));
    return live ? live : &kDead;
  });
  return result == &kDead ? nullptr : result;
}

bool Parser::can_stop(const Position& position) {
  Fuel::spend(1 + position.threads.size / 4);
  bool found = false;
  each_closure(position, [&](const Closure& closure) { found |= closure.can_stop; });
  return found;
}

bool Parser::may_take_whole_token(const Position& position) {
  auto may_take = [&](const Thread& thread) {
    Fuel::spend(1);
    return thread.kind == Thread::kTokens ||
           (thread.inner && deeper([&] { return may_take_whole_token(*thread.inner); }));
  };
  bool found = std::any_of(position.threads.begin(), position.threads.end(), may_take);
  each_closure(position, [&](const Closure& closure) {
    found |= std::any_of(closure.threads.begin(), closure.threads.end(), may_take);
  });
  return found;
}

const Position* Parser::as_inner(const Position* interned) {
  if (interned && !interned->can_stop) interned->can_stop = deeper([&] { return can_stop(*interned); });
  return interned;
}

const Closure& Parser::closure_after(const Thread& thread) {
  if (thread.kind == Thread::kExtra && thread.index != Thread::kJoint) {
    const Closure& guessed = frames.closure(after_any(thread));
    if (guessed.complete) return guessed;
  }
  return exact_closure_after(thread);
}

const Closure& Parser::exact_closure_after(const Thread& thread) {
  auto find = [&] {
    Frame* frame = thread.kind == Thread::kItem ? after_item(thread) : frames.after_extra(thread);
    return frame ? &frames.closure(frame) : &kNoThreads;
  };
  if (!shares_texts || thread.kind == Thread::kItem) return *find();
  const Thread* first_alike = extras_.get(address(thread.frame), thread.index, [&] { return arena.make(thread); });
  return *after_keys_.get(address(first_alike), address(thread.text), find);
}

}  // namespace maskwright
