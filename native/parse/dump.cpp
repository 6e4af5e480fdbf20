// Positions as text.
#include "parse/threads.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kMostLines = 200;  // which bounds the recursion too

class PositionWriter {
 public:
  std::string write(const Position& position) {
    write_threads(position, "");
    for (std::size_t i = 0; i < frames_.size() && lines_ < kMostLines; ++i) write_frame(*frames_[i]);
    return lines_ < kMostLines ? text_ : text_ + "...\n";
  }

 private:
  void add_line(const std::string& line) {
    text_ += line + "\n";
    ++lines_;
  }

  // Frames are numbered as they are met, so that equal positions read the same.
  std::string name(const Frame* frame) {
    const auto [entry, is_new] = numbers_.try_emplace(frame, frames_.size());
    if (is_new) frames_.push_back(frame);
    return "frame " + std::to_string(entry->second);
  }

  static std::string of_node(const Node* node) { return " of node " + std::to_string(node->id); }

  static std::string leaf(const Thread& thread) {
    const Range range = thread.taken.declared;
    switch (thread.kind) {
      case Thread::kTerminal:
      case Thread::kExtra:
        return std::string(thread.kind == Thread::kExtra ? "free key " : "terminal ") + describe(*thread.state->term) +
               (thread.state->partial ? ", inside a symbol" : "");
      case Thread::kWords:
      case Thread::kKey:
        return (thread.kind == Thread::kKey ? "keys " : "words ") + std::to_string(range.begin) + " to " +
               std::to_string(range.end - 1) + of_node(thread.node) + ", at byte " + std::to_string(range.depth);
      case Thread::kTokens:
        return "a token" + of_node(thread.node);
      case Thread::kItem:
        return "item " + std::to_string(thread.frame->index) + of_node(thread.node);
      default:
        return std::to_string(thread.index) + " more tokens" + of_node(thread.node);
    }
  }

  void write_threads(const Position& position, const std::string& indent) {
    if (position.ended) add_line(indent + "ended -> " + name(position.ended));
    for (const Thread& thread : position.threads) {
      if (lines_ >= kMostLines) return;
      add_line(indent + leaf(thread) + " -> " + name(thread.frame));
      if (thread.inner) write_threads(*thread.inner, indent + "  ");
    }
  }

  void write_frame(const Frame& frame) {
    constexpr const char* kKinds[] = {"stop",  "unknown",         "join", "start",        "item",
                                      "round", "between members", "key",  "distinct item"};
    std::string line = name(&frame) + ": " + kKinds[frame.kind];
    if (frame.kind == Frame::kSequence || frame.kind == Frame::kRepeat) line += " " + std::to_string(frame.index);
    if (frame.node) line += of_node(frame.node);
    const char* between = " -> ";
    frame.each_continuation([&](const Frame* next) { line += std::exchange(between, ", ") + name(next); });
    add_line(line);
  }

  std::string text_;
  std::size_t lines_ = 0;
  Vector<const Frame*> frames_;
  Map<const Frame*, std::size_t> numbers_;
};

}  // namespace

std::string describe(const Position& position) { return PositionWriter().write(position); }

}  // namespace maskwright
