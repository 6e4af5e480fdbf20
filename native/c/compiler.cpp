#include "c/compiler.hpp"

#include <unistd.h>

#include <condition_variable>
#include <future>
#include <list>

#include "c/failure.hpp"

namespace maskwright::c {
namespace {

constexpr u32 kChildren = 4;
constexpr u32 kTimeoutMilliseconds = 10'000;
constexpr std::size_t kCacheBytes = 64 << 20;
constexpr Milliseconds kLongWait{30'000};  // for a child to be free, to start, or to read a tokenizer
constexpr Milliseconds kShortWait{20};     // for a busy child, since starting another takes ten times as long
constexpr std::size_t kLoadedPerStored = 64, kLeastLoaded = 16 << 10;  // bytes, about

// From an answer `error`.
Failure failure_of(const Message& answer) {
  const std::string& name = answer.at(1);
  const mw_status status = name == "GrammarError"      ? MW_GRAMMAR_ERROR
                           : name == "VocabularyError" ? MW_VOCABULARY_ERROR
                                                       : MW_COMPILER_FAILED;
  Failure failure(status, answer.at(2));
  failure.pointer = answer.at(4);
  failure.line = u32(std::strtoul(answer.at(5).c_str(), nullptr, 10));
  failure.column = u32(std::strtoul(answer.at(6).c_str(), nullptr, 10));
  failure.limit = answer.at(7);
  return failure;
}

// Lock: `mutex_` guards `idle_` and `busy_`. It is not held while a child starts, works or ends.
class Children {
 public:
  Children(std::string python, u32 most) : python_(std::move(python)), most_(most) { idle_.reserve(most); }

  // Throws an answer that is an error.
  Message ask(const Request& request, Milliseconds timeout) {
    Seat seat(*this);
    // A child that was there before may have died of anything, so the request gets a new one before it is blamed.
    std::unique_ptr<Child> child = std::move(seat.child);
    std::optional<Message> answer = child ? child->ask(request, timeout) : std::nullopt;
    if (!answer) {
      child = nullptr;
      child = std::make_unique<Child>(find_interpreter(python_), kLongWait);
      answer = child->ask(request, timeout);
    }
    if (!answer) throw Failure(MW_COMPILER_FAILED, "the compiler has died: " + child->last_words());
    seat.child = std::move(child);
    if ((*answer)[0] == "error") throw failure_of(*answer);
    return std::move(*answer);
  }

 private:
  // The right to run one child. It comes with an idle one if there is any, and leaves its own as idle.
  struct Seat {
    explicit Seat(Children& children) : all(children) {
      std::unique_lock lock(all.mutex_);
      all.freed_.wait_for(lock, kShortWait, [&] { return !all.idle_.empty() || !all.busy_; });
      if (!all.freed_.wait_for(lock, kLongWait, [&] { return all.busy_ < all.most_; })) {
        throw Failure(MW_TIMEOUT, "the compiler has been busy with other specs for 30 s; try again later");
      }
      ++all.busy_;
      if (all.idle_.empty()) return;
      child = std::move(all.idle_.back());
      all.idle_.pop_back();
    }
    ~Seat() {
      const std::lock_guard lock(all.mutex_);
      if (child) all.idle_.push_back(std::move(child));
      --all.busy_;
      all.freed_.notify_all();
    }

    Children& all;
    std::unique_ptr<Child> child;
  };

  const std::string python_;
  const u32 most_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<std::unique_ptr<Child>> idle_;
  u32 busy_ = 0;
};

// Grammars by their request, those under way too. A failure goes to all who wait for it, and is not kept.
// Lock: `mutex_` guards all of it. It is not held during a compile.
class Recent {
 public:
  using Result = std::shared_ptr<const Loaded>;

  explicit Recent(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  // `compile` returns stored bytes.
  template <class Compile>
  Result find_or_make(std::string key, Compile compile) {
    std::unique_lock lock(mutex_);
    if (const auto known = index_.find(key); known != index_.end()) {
      if (known->second->bytes) ready_.splice(ready_.begin(), ready_, known->second);
      const std::shared_future<Result> result = known->second->result;
      lock.unlock();
      return result.get();
    }
    std::promise<Result> promise;
    std::list<Entry> own = {{{}, promise.get_future().share(), 0}};
    Entry& entry = own.front();
    entry.key = std::move(key);
    index_.emplace(entry.key, own.begin());
    lock.unlock();

    try {
      const std::string stored = compile();
      const Result result = load(stored);
      promise.set_value(result);
      lock.lock();
      keep(own, entry.key.size() + kLeastLoaded + kLoadedPerStored * stored.size());
      lock.unlock();
      return result;
    } catch (const std::exception&) {
      promise.set_exception(std::current_exception());
      lock.lock();
      index_.erase(entry.key);
      throw;
    }
  }

 private:
  struct Entry {
    std::string key;
    std::shared_future<Result> result;
    std::size_t bytes;  // 0 while it is under way
  };

  // Moves the one entry of `own` in, and those that must go out into `own`, to be freed without the lock.
  void keep(std::list<Entry>& own, std::size_t bytes) {
    bytes_ += own.front().bytes = bytes;
    ready_.splice(bytes > most_bytes_ ? ready_.end() : ready_.begin(), own);
    while (bytes_ > most_bytes_) {
      bytes_ -= ready_.back().bytes;
      index_.erase(ready_.back().key);
      own.splice(own.end(), ready_, std::prev(ready_.end()));
    }
  }

  const std::size_t most_bytes_;
  std::mutex mutex_;
  std::list<Entry> ready_;  // the most recently used first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
  std::size_t bytes_ = 0;
};

struct Counted {
  explicit Counted(std::atomic<std::size_t>& count) : count(count) { ++count; }
  ~Counted() { --count; }

  std::atomic<std::size_t>& count;
};

}  // namespace

Loaded::Loaded(Stored given) : stored(std::move(given)), grammar(stored.source) {
  require(grammar.program->root->possible, "no reply can match the stored grammar");
  for (const auto& [pointer, keyword, reason] : stored.relaxed) relaxed.push_back(pointer + ": " + reason);
}

std::shared_ptr<const Loaded> load(std::string_view bytes, const Limits& limits) {
  try {
    return std::make_shared<const Loaded>(from_bytes(bytes, limits));
  } catch (const std::invalid_argument& refusal) {
    throw Failure(MW_GRAMMAR_ERROR, refusal.what());
  }
}

struct Compiler::Parts {
  explicit Parts(const Compiler& compiler)
      : children(compiler.python_, compiler.children_), recent(compiler.cache_bytes_) {}

  const pid_t process = getpid();
  Children children;
  Recent recent;
  std::atomic<std::size_t> pending{0};
};

Compiler::Compiler(const mw_compiler_options& options)
    : python_(options.python ? options.python : ""),
      children_(options.children ? options.children : kChildren),
      timeout_(options.timeout_ms ? options.timeout_ms : kTimeoutMilliseconds),
      cache_bytes_(options.cache_bytes ? options.cache_bytes : kCacheBytes) {
  require(children_ <= 1024, "a compiler may have at most 1024 children");
  parts_ = new Parts(*this);
}

Compiler::~Compiler() {
  if (Parts* parts = parts_; parts->process == getpid()) delete parts;
}

// A parent's parts are never freed here: its threads may have held their locks, and its children are still its own.
Compiler::Parts& Compiler::own_parts() {
  Parts* seen = parts_;
  if (seen->process == getpid()) return *seen;
  auto own = std::make_unique<Parts>(*this);
  return parts_.compare_exchange_strong(seen, own.get()) ? *own.release() : *seen;
}

std::size_t Compiler::pending() const {
  const Parts* parts = parts_;
  return parts->process == getpid() ? parts->pending.load() : 0;
}

std::shared_ptr<const Loaded> Compiler::compile(std::string_view kind, std::string_view spec,
                                                std::string_view options) {
  Parts& parts = own_parts();
  const Counted pending(parts.pending);
  std::string key;  // Only the spec can hold a NUL.
  for (const std::string_view part : {kind, options, spec}) key.append(part).push_back('\0');
  return parts.recent.find_or_make(std::move(key), [&]() -> std::string {
    return std::move(parts.children.ask({"compile", kind, spec, options}, timeout_).at(1));
  });
}

Message Compiler::read_tokenizer(std::string_view json) {
  return own_parts().children.ask({"tokenizer", json}, std::max(timeout_, kLongWait));
}

}  // namespace maskwright::c
