#include "parse/members.hpp"

namespace maskwright {

Bytes bytes_of(const Text* text) {
  Bytes bytes;
  for (; text; text = text->before) bytes += char(text->byte);
  Fuel::spend(bytes.size());
  std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

const Seen* Seen::with(const Seen* root, const Text* text, Arena& arena) {
  Vector<u8> bytes;
  for (; text; text = text->before) bytes.push_back(text->byte);
  const Seen* result = nullptr;
  const Seen** place = &result;
  for (const Seen* old = root;; bytes.pop_back()) {
    Fuel::spend(4);
    Seen* copy = arena.make(old ? *old : Seen{});
    *place = copy;
    copy->longest = std::max(copy->longest, u32(bytes.size()));
    if (bytes.empty()) {
      copy->ends = true;
      return result;
    }
    const Seen before = *copy;
    const u32 index = u32(std::find(before.bytes.begin(), before.bytes.end(), bytes.back()) - before.bytes.begin());
    if (index == before.bytes.size) {
      copy->bytes = arena.zeros<u8>(index + 1);
      *std::copy(before.bytes.begin(), before.bytes.end(), copy->bytes.data) = bytes.back();
    }
    copy->children = arena.zeros<const Seen*>(copy->bytes.size);
    std::copy(before.children.begin(), before.children.end(), copy->children.data);
    place = &copy->children[index];
    old = *place;
  }
}

Progress::Progress(const Node& node)
    : node_(&node), open_(node.members->possible_bits.data), missing_keys_(node.members->required.size) {
  Fuel::spend(members().extras.size / 4);
  for (const Extra& extra : members().extras) missing_extras_ += extra.required;
}

u64 Progress::extras_left() const {
  Fuel::spend(members().extras.size / 4);
  u64 total = 0;
  for (u32 extra = 0; extra < members().extras.size; ++extra) total += left(extra);
  return members().ascending ? std::min<u64>(total, 1) : total;  // After the first, no greater key need be left.
}

const u32* Progress::allowed_keys(Arena& arena) const {
  const Members& all = members();
  const u32 keys = all.key_at.size;
  Fuel::spend(all.ordered || all.clauses.size ? keys / 2 : keys / 128);
  if (!all.ordered && has_room() && !all.clauses.size) return any_bit(open_, 0, keys) ? open_ : nullptr;
  if (position_ == keys) return nullptr;
  const Span<u32> allowed = arena.zeros<u32>(all.required_bits.size);
  if (!all.ordered) {
    for (u32 word = 0; word < allowed.size; ++word) {
      allowed[word] = has_room() ? open_[word] : open_[word] & all.required_bits[word];
    }
  }
  const u64 elsewhere = count_ + extras_left();
  for (u32 position = position_; all.ordered && position < keys; ++position) {
    if (elsewhere + all.possible_from[position] < node_->least) break;
    const u32 key = all.key_at[position];
    const bool required = has_bit(all.required_bits.data, key);
    if (required || (has_room() && has_bit(open_, key))) set_bit(allowed.data, key);
    if (required) break;
  }
  if (all.clauses.size) forbid_by_clauses(allowed);
  return any_bit(allowed.data, 0, keys) ? allowed.data : nullptr;
}

bool Progress::allows_extra(u32 index) const {
  if (!left(index) || !(members().extras[index].required || has_room())) return false;
  return !members().ordered || (missing_keys_ == 0 && count_ + extras_left() >= node_->least && clauses_hold());
}

Progress Progress::after_key(u32 key, const Node* value, Arena& arena) const {
  Progress next = *this;
  if (members().clauses.size) {
    Vector<u64> left = cases_before(key);
    if (const auto [index, column] = members().seats[key]; index != kInfinite) {
      auto agrees = [&](const Clause::Demand& demand) { return demand.value == value; };
      left[index] = members().clauses[index].select(left[index], column, agrees);
    }
    next.cases_ = arena.copy(left).data;
  }
  ++next.count_;
  next.missing_keys_ -= has_bit(members().required_bits.data, key);
  if (members().ordered) {
    next.position_ = members().position_of[key] + 1;
  } else {
    u32* open = arena.copy(open_, members().possible_bits.size).data;
    clear_bit(open, key);
    next.open_ = open;
  }
  return next;
}

Progress Progress::after_extra(u32 index, Arena& arena) const {
  Progress next = *this;
  const u32 extras = members().extras.size;
  u32* used = (used_ ? arena.copy(used_, extras) : arena.zeros<u32>(extras)).data;
  ++used[index];
  ++next.count_;
  next.used_ = used;
  next.knows_taken_ = false;
  next.missing_extras_ -= members().extras[index].required;
  if (members().ordered) next.position_ = members().key_at.size;  // The case that holds now will at the end.
  return next;
}

void Progress::remember(const Text* text, const Progress& before, Arena& arena) {
  seen_ = Seen::with(before.seen_, text, arena);
  last_key_ = text;
  knows_taken_ = before.knows_taken_;
}

}  // namespace maskwright
