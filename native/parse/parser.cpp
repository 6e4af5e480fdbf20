#include "parse/parser.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

const Position kDead;

}  // namespace

class Parser::Borrowed {
 public:
  explicit Borrowed(Parser& parser) : parser_(parser), own_(parser.free_) {
    if (!own_->nested) own_->nested = std::make_unique<Successors>();
    parser.free_ = own_->nested.get();
    own_->threads.clear();
    own_->ended.clear();
  }
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() { parser_.free_ = own_; }

  Successors& operator*() const { return *own_; }
  Successors* operator->() const { return own_; }

 private:
  Parser& parser_;
  Successors* const own_;
};

Parser::Parser(const Program& program, Store& store, const Stops& stops)
    : program(program),
      store(store),
      stops(stops),
      frames(program, store.automaton, arena),
      automaton_(store.automaton),
      positions_(arena),
      steps_(arena) {}

void Parser::read_in_terminal(const Thread& thread, u8 byte, Successors& next) {
  const State* state = automaton_.step(thread.state, byte);
  if (state == automaton_.dead()) return;
  if (thread.kind == Thread::kTerminal) {
    if (state->accepting) next.ended.push_back(thread.frame);
    if (!state->final) next.threads.emplace_back(thread).state = state;
    return;
  }
  const Taken taken = thread.taken.narrow(thread.words(), byte);
  if (!has_free_key(state, taken, thread.words())) return;
  const Text* text = arena.make(Text{thread.text, byte});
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
  const Position* inner = intern(deeper([&] { return read(*thread.inner, input, *nested); }));
  if (!inner) return;
  if (can_stop(*inner)) next.ended.push_back(thread.frame);
  next.threads.emplace_back(thread).inner = inner;
}

inline void Parser::read(const Thread& thread, Input input, Successors& next) {
  if (thread.inner) return read_in_counted(thread, input, next);
  if (thread.kind == Thread::kTokens) {
    if (input >= kWholeToken && thread.node->has_token(input - kWholeToken)) next.ended.push_back(thread.frame);
  } else if (input < kWholeToken) {
    thread.state ? read_in_terminal(thread, u8(input), next) : read_in_words(thread, u8(input), next);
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
    if (!thread.ends_key()) continue;
    // A free key is remembered only once something that can follow it comes.
    const Closure& guessed = frames.closure(frames.after_any_extra(thread.frame, thread.index));
    if (input < kWholeToken && !guessed.first.has(u8(input))) continue;
    read(frames.closure(frames.after_extra(thread)), input, next);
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
  const Position by_id = keep(read(position, kWholeToken + token, *next));
  next->threads.clear();
  next->ended.clear();
  for (const Position* part : {&by_spelling, &by_id}) {
    next->threads.insert(next->threads.end(), part->threads.begin(), part->threads.end());
    if (part->ended) next->ended.push_back(part->ended);
  }
  return keep(gather(*next));
}

Position Parser::count_token(const Position& position) {
  Fuel::spend(3 + position.threads.size);
  auto is_nested = [](const Thread& thread) { return thread.inner; };
  if (std::none_of(position.threads.begin(), position.threads.end(), is_nested)) return position;
  const Borrowed next(*this);
  for (Thread thread : position.threads) {
    if (thread.inner) {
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

const Closure& Parser::closure_after_key(const Thread& thread) {
  if (thread.index != Thread::kJoint) {
    const Closure& guessed = frames.closure(frames.after_any_extra(thread.frame, thread.index));
    if (guessed.complete) return guessed;
  }
  return frames.closure(frames.after_extra(thread));
}

// Follows the taken keys to where a key can end, or leave them.
bool Parser::search_free_key(const State* start, const Taken& all, const Words& words) {
  Vector<std::pair<const State*, Taken>> pending = {{start, all}};
  while (!pending.empty()) {
    Fuel::spend(15);
    const State* state = pending.back().first;
    const Taken taken = pending.back().second;
    pending.pop_back();
    if (state->accepting && !taken.ends(words)) return true;
    ByteSet on_taken;
    taken.each_branch(words, [&](u8 byte, const Taken& rest) {
      on_taken.add(byte);
      const State* next = automaton_.step(state, byte);
      if (next != automaton_.dead()) pending.emplace_back(next, rest);
    });
    for (const u8 byte : kPlainestFirst) {
      if (!on_taken.has(byte) && automaton_.step(state, byte) != automaton_.dead()) return true;
    }
    Fuel::spend(30);
  }
  return false;
}

}  // namespace maskwright
