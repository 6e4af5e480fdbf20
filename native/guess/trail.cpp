#include "guess/trail.hpp"

namespace maskwright {

u64 Trail::since_key(const Outlook& outlook) const {
  const bool starts_key = !is_in_key_ && !outlook.in_key.empty();
  return starts_key ? mix(key(), 'k') : since_key_;
}

void Trail::add(const Outlook& outlook, u8 byte) {
  const bool is_key = outlook.in_key.has(byte);
  since_key_ = mix(since_key(outlook), byte);
  if (is_key) key_so_far_ = mix(is_in_key_ ? key_so_far_ : 0, byte);
  if (is_in_key_ && !is_key) since_key_ = level().key = key_so_far_;
  is_in_key_ = is_key;

  if (outlook.named.has(byte)) {
    value_bytes = value_tokens = 0;
  } else {
    ++value_bytes;
  }
  is_between_tokens = false;
  last_bytes = last_bytes << 8 | byte;

  const bool ends_control = u8(last_bytes >> 24) == kControlLead;
  const bool is_markup = ends_control || !outlook.in_text.has(byte);
  margin.add(ends_control ? '>' : byte, is_markup);
  if (!is_markup) return;
  if (is_opener(byte)) {
    const u64 outer_key = key();
    ++depth_;
    level() = {mix(outer_key, byte), 0};
  } else if (is_closer(byte) && depth_) {
    --depth_;
    since_key_ = mix(key(), items());
  } else if (byte == ',') {
    since_key_ = mix(key(), ++level().items);
  }
}

void Trail::end_token() {
  value_tokens += value_bytes > 0;
  is_between_tokens = true;
}

}  // namespace maskwright
