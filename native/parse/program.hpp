// A grammar's nodes, checked, with the parts that can match nothing marked.
#pragma once

#include <functional>

#include "base/reader.hpp"
#include "parse/nodes.hpp"

namespace maskwright {

// A grammar as python/nodes.cpp writes it. No lock: it is immutable.
struct Source {
  std::vector<i64> code;
  std::vector<std::shared_ptr<const Pattern>> patterns;
  std::vector<std::string_view> texts;  // in `arena`
  Limits limits;
  Arena arena;
};

// No lock: it is immutable once it is made.
class Program {
 public:
  // `edit` may change the nodes and add more, before any is pruned.
  explicit Program(std::shared_ptr<const Source> source, const std::function<void(Program&)>& edit = nullptr);

  Node& add(Node::Kind kind, const Vector<const Node*>& items = {});
  Span<const u32> parents(const Node& node) const {
    return {parents_.data() + parent_starts_[node.id], parent_starts_[node.id + 1] - parent_starts_[node.id]};
  }

  const u64 id;  // never reused, so a store may remember it
  const std::shared_ptr<const Source> source;
  const Node* root = nullptr;
  Vector<Node*> nodes;             // by id
  Vector<std::string_view> texts;  // by `Words::first`
  bool has_tokens = false, has_counts = false, has_markers = false, has_lists = false;

  // What an edit adds.
  Arena arena;
  std::vector<std::unique_ptr<const Pattern>> added_patterns;

 private:
  class Loader;

  void index_parents();
  void prune();

  Vector<u32> parents_, parent_starts_;
};

}  // namespace maskwright
