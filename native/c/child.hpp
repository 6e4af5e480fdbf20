// One compile worker, and the messages that pass to and from it. maskwright/worker.py describes them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "c/interpreter.hpp"

namespace maskwright::c {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;
using Request = std::vector<std::string_view>;
using Message = std::vector<std::string>;

// No lock: it has one owner.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// No lock: a compiler lends it to one thread at a time. Once a request has failed, it is of no more use.
class Child {
 public:
  // Starts it, and checks its greeting.
  Child(const Interpreter& interpreter, Milliseconds timeout);
  Child(const Child&) = delete;
  ~Child() { end(); }

  // Nothing if it has died. Throws MW_TIMEOUT.
  std::optional<Message> ask(const Request& request, Milliseconds timeout);
  // Of one that has died: its last line on standard error, or else how it ended.
  std::string last_words();

 private:
  void spawn(const Interpreter& interpreter);
  void greet(const Interpreter& interpreter, Milliseconds timeout);
  // Returns its wait status, if that is known.
  std::optional<int> end();

  void set_timeout(Milliseconds timeout);
  void wait_for(short event);
  bool send(std::string_view bytes);
  std::optional<Message> receive();

  pid_t process_ = 0;
  Descriptor channel_, errors_;
  Milliseconds timeout_{};
  Clock::time_point deadline_;
};

}  // namespace maskwright::c
