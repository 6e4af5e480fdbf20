#include "c/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "base/bytes.hpp"
#include "c/failure.hpp"
#include "parse/stored.hpp"

namespace maskwright::c {
namespace {

constexpr const char* kProtocol = "1";
constexpr const char* kStart = "import sys; sys.path[:0] = sys.argv[1:]; from maskwright.worker import main; main()";
constexpr std::size_t kChunkBytes = 16 << 10;
constexpr std::size_t kLongestLastWords = 200;

#ifndef SOCK_CLOEXEC  // macOS
constexpr int SOCK_CLOEXEC = 0;
#endif

void check(int error, const std::string& what) {
  if (error) fail_to_start(what + ": " + std::generic_category().message(error));
}

// The parent's end, and the child's. Sockets, since writing to a pipe that has lost its reader raises SIGPIPE.
std::pair<Descriptor, Descriptor> connected_pair() {
  int ends[2];
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? errno : 0, "socketpair");
  const Descriptor first(ends[0]), second(ends[1]);
  // A host may have closed its standard streams, whose numbers these must not take.
  auto above_standard = [](const Descriptor& end) {
    const int number = fcntl(end.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    check(number < 0 ? errno : 0, "fcntl");
    return Descriptor(number);
  };
  std::pair pair(above_standard(first), above_standard(second));
  fcntl(pair.first.number(), F_SETFL, O_NONBLOCK);
  return pair;
}

// No lock: it lives in one call.
struct Spawning {
  Spawning() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  Spawning(const Spawning&) = delete;
  ~Spawning() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  void connect(const Descriptor& end, int stream) {
    check(posix_spawn_file_actions_adddup2(&actions, end.number(), stream), "posix_spawn");
  }

  void isolate() {
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP;
#if defined(__APPLE__)
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#elif __GLIBC__ == 2 && __GLIBC_MINOR__ >= 34
    check(posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1), "posix_spawn");
#else
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
      const int number = std::stoi(entry.path().filename());
      if (number > STDERR_FILENO) check(posix_spawn_file_actions_addclose(&actions, number), "posix_spawn");
    }
#endif
    check(posix_spawnattr_setflags(&attributes, flags), "posix_spawn");
  }

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
};

std::vector<char*> null_ended(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> child_environment() {
  // NumPy would start a thread for each core. Some interpreters find their own library only through the host's path.
  std::vector<std::string> variables = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"};
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) variables.push_back(std::string("LD_LIBRARY_PATH=") + path);
  return variables;
}

std::string encoded(const Request& request) {
  std::size_t size = 0;
  for (const std::string_view field : request) size += kWordBytes + field.size();
  require(size < kHuge, "a spec or a tokenizer may have at most 2 GB");
  std::string bytes;
  bytes.reserve(kWordBytes + size);
  append_word(bytes, u32(size));
  for (const std::string_view field : request) {
    append_word(bytes, u32(field.size()));
    bytes += field;
  }
  return bytes;
}

// Nothing if the body is no list of fields.
std::optional<Message> decoded(std::string_view body) {
  Message fields;
  while (body.size() >= kWordBytes && word_at(body, 0) <= body.size() - kWordBytes) {
    fields.emplace_back(body.substr(kWordBytes, word_at(body, 0)));
    body.remove_prefix(kWordBytes + fields.back().size());
  }
  if (!body.empty() || fields.empty()) return {};
  return fields;
}

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Child::Child(const Interpreter& interpreter, Milliseconds timeout) {
  spawn(interpreter);
  try {
    greet(interpreter, timeout);
  } catch (const std::exception&) {
    end();
    throw;
  }
}

void Child::spawn(const Interpreter& interpreter) {
  auto [channel, its_channel] = connected_pair();
  auto [errors, its_errors] = connected_pair();
  fcntl(its_errors.number(), F_SETFL, O_NONBLOCK);  // They are read only once it has died, so they must not hold it up.
  Spawning spawning;
  spawning.connect(its_channel, STDIN_FILENO);
  spawning.connect(its_channel, STDOUT_FILENO);
  spawning.connect(its_errors, STDERR_FILENO);
  spawning.isolate();

  std::vector<std::string> arguments = {interpreter.path, "-I", "-c", kStart}, variables = child_environment();
  arguments.insert(arguments.end(), interpreter.search_path.begin(), interpreter.search_path.end());
  check(posix_spawn(&process_, interpreter.path.c_str(), &spawning.actions, &spawning.attributes,
                    null_ended(arguments).data(), null_ended(variables).data()),
        interpreter.path);
  channel_ = std::move(channel);
  errors_ = std::move(errors);
}

void Child::greet(const Interpreter& interpreter, Milliseconds timeout) {
  set_timeout(timeout);
  std::optional<Message> greeting;
  try {
    greeting = receive();
  } catch (const Failure&) {
    fail_to_start(interpreter.path + " has not answered in " + std::to_string(timeout.count()) + " ms");
  }
  if (!greeting) fail_to_start(interpreter.path + ": " + last_words());
  if (greeting->size() < 4 || (*greeting)[0] != "maskwright") fail_to_start(interpreter.path + " is another program");
  const bool is_readable = std::strtoul((*greeting)[2].c_str(), nullptr, 10) <= kStoredVersion;
  if ((*greeting)[1] == kProtocol && is_readable) return;
  fail_to_start(interpreter.path + " has maskwright " + (*greeting)[3] + ", which does not suit this library, " +
                mw_version());
}

std::optional<int> Child::end() {
  const pid_t process = std::exchange(process_, 0);
  if (!process) return {};
  int status = 0;
  pid_t reaped = waitpid(process, &status, WNOHANG);
  // If the host has reaped it, its number may be another process's by now.
  if (reaped == 0 && kill(process, SIGKILL) == 0) {
    while ((reaped = waitpid(process, &status, 0)) < 0 && errno == EINTR) continue;
  }
  return reaped == process ? std::optional(status) : std::nullopt;
}

std::string Child::last_words() {
  const std::optional<int> status = end();
  std::string words(kChunkBytes, '\0');
  words.resize(std::max<ssize_t>(read(errors_.number(), words.data(), words.size()), 0));
  words.erase(words.find_last_not_of("\r\n") + 1);
  if (!words.empty()) return words.substr(words.rfind('\n') + 1, kLongestLastWords);
  if (!status) return "it has ended";
  if (WIFSIGNALED(*status)) return "it has ended by signal " + std::to_string(WTERMSIG(*status));
  return "it has ended with status " + std::to_string(WEXITSTATUS(*status));
}

std::optional<Message> Child::ask(const Request& request, Milliseconds timeout) {
  set_timeout(timeout);
  return send(encoded(request)) ? receive() : std::nullopt;
}

void Child::set_timeout(Milliseconds timeout) {
  timeout_ = timeout;
  deadline_ = Clock::now() + timeout;
}

// It may return early.
void Child::wait_for(short event) {
  const i64 left = std::chrono::ceil<Milliseconds>(deadline_ - Clock::now()).count();
  if (left <= 0) {
    throw Failure(MW_TIMEOUT,
                  "compiling takes more than " + std::to_string(timeout_.count()) + " ms; simplify the spec");
  }
  pollfd wanted{channel_.number(), event, 0};
  poll(&wanted, 1, int(std::min<i64>(left, kHuge)));
}

bool Child::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(channel_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && !would_block()) return false;
    sent < 0 ? wait_for(POLLOUT) : bytes.remove_prefix(sent);
  }
  return true;
}

// Memory grows with the bytes that come, whatever size they announce.
std::optional<Message> Child::receive() {
  std::string bytes;
  while (bytes.size() < kWordBytes || bytes.size() - kWordBytes < word_at(bytes, 0)) {
    wait_for(POLLIN);
    char chunk[kChunkBytes];
    const ssize_t got = read(channel_.number(), chunk, sizeof chunk);
    if (got == 0 || (got < 0 && !would_block())) return {};
    bytes.append(chunk, std::max<ssize_t>(got, 0));
  }
  return decoded(std::string_view(bytes).substr(kWordBytes));
}

}  // namespace maskwright::c
