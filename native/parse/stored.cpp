#include "parse/stored.hpp"

#include <map>

#include "base/bytes.hpp"

namespace maskwright {
namespace {

constexpr std::string_view kMagic = "\x89MWG\r\n\x1A\n";
constexpr std::size_t kVersionAt = 8, kSizeAt = 12, kChecksumAt = 16, kBodyAt = 20;
constexpr u64 Limits::* kStoredLimits[] = {&Limits::threads,    &Limits::search_states, &Limits::call_steps,
                                           &Limits::call_bytes, &Limits::reply_steps,   &Limits::token_steps};
constexpr u64 kStepsPerByte = 1000, kFreeSteps = 50'000'000;  // Checking a decimal costs more than reading it.
constexpr const char* kMalformed = "the stored grammar is malformed";

constexpr auto kRemainders = [] {
  std::array<u32, 256> remainders{};
  for (u32 byte = 0; byte < 256; ++byte) {
    u32 remainder = byte;
    for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320 : 0);
    remainders[byte] = remainder;
  }
  return remainders;
}();

// As zlib's crc32.
u32 checksum(std::string_view bytes) {
  u32 remainder = ~u32(0);
  for (const u8 byte : bytes) remainder = remainder >> 8 ^ kRemainders[u8(remainder) ^ byte];
  return ~remainder;
}

// The bytes of the first character, or 0 if it is not UTF-8.
u32 character_length(std::string_view text) {
  const u8 lead = text[0];
  if (lead < 0x80) return 1;
  const u32 length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || length > text.size()) return 0;
  u32 code = lead & (0x7F >> length);
  for (u32 place = 1; place < length; ++place) {
    if ((text[place] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[place] & 0x3F);
  }
  const bool is_shortest = code >= (length == 2 ? 0x80u : length == 3 ? 0x800u : 0x10000u);
  const bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return is_shortest && is_character ? length : 0;
}

class BodyWriter {
 public:
  void number(u64 value) {
    for (; value > 0x7F; value >>= 7) bytes += char(value | 0x80);
    bytes += char(value);
  }
  // No entry is below -1.
  void code(const std::vector<i64>& entries) {
    number(entries.size());
    for (const i64 entry : entries) number(u64(entry) + 1);
  }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }

  std::string bytes;
};

class BodyReader {
 public:
  explicit BodyReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  u64 number() {
    Fuel::spend(1);
    u64 value = 0;
    for (u32 shift = 0;; shift += 7) {
      require(!rest_.empty() && shift < 63, kMalformed);
      const u8 byte = rest_[0];
      rest_.remove_prefix(1);
      value |= u64(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }
  // A number of things that follow. Each takes a byte or more, so it cannot ask for more memory than those justify.
  std::size_t size() {
    const u64 count = number();
    require(count <= rest_.size(), kMalformed);
    return count;
  }
  std::vector<i64> code() {
    std::vector<i64> entries(size());
    for (i64& entry : entries) entry = i64(number()) - 1;
    return entries;
  }
  std::string_view bytes() {
    const std::size_t length = size();
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }
  // Anything but UTF-8 could pass for a control token's spelling.
  std::string_view text() {
    const std::string_view whole = bytes();
    for (std::string_view rest = whole; !rest.empty();) {
      Fuel::spend(1);
      const u32 length = character_length(rest);
      require(length, "a text of the stored grammar is not UTF-8");
      rest.remove_prefix(length);
    }
    return whole;
  }

 private:
  std::string_view rest_;
};

// Equal patterns are written once, whether or not the front end shared them, so the bytes depend on the grammar alone.
void write_patterns(BodyWriter& body, const Source& source) {
  auto by_code = [](const Pattern* a, const Pattern* b) { return a != b && a->code < b->code; };
  std::map<const Pattern*, u64, decltype(by_code)> numbers(by_code);
  body.number(source.patterns.size());
  for (const auto& pattern : source.patterns) {
    const auto [known, is_new] = numbers.emplace(pattern.get(), numbers.size());
    body.number(known->second);
    if (is_new) body.code(pattern->code);
  }
}

void read_patterns(BodyReader& body, Source& source) {
  std::vector<std::shared_ptr<const Pattern>> distinct;
  for (std::size_t left = body.size(); left; --left) {
    const u64 number = body.number();
    require(number <= distinct.size(), kMalformed);
    if (number == distinct.size()) distinct.push_back(std::make_shared<const Pattern>(body.code()));
    source.patterns.push_back(distinct[number]);
  }
}

std::string_view checked_body(std::string_view bytes) {
  require(!bytes.empty() && bytes.substr(0, kMagic.size()) == kMagic.substr(0, bytes.size()),
          "these bytes are no stored grammar; make one with `maskwright compile` or Grammar.to_bytes");
  require(bytes.size() >= kBodyAt, "the stored grammar is cut short, inside its header");
  if (const u32 version = word_at(bytes, kVersionAt); version < 1 || version > kStoredVersion) {
    throw std::invalid_argument("the stored grammar has format " + std::to_string(version) +
                                ", and this maskwright reads up to format " + std::to_string(kStoredVersion) +
                                "; upgrade maskwright, or compile the spec again");
  }
  const std::string_view body = bytes.substr(kBodyAt);
  if (const u64 size = word_at(bytes, kSizeAt); size != body.size()) {
    const std::string fault = size > body.size() ? "is cut short" : "goes on past its end";
    throw std::invalid_argument("the stored grammar " + fault + ": it has " + std::to_string(bytes.size()) +
                                " bytes, and its header says " + std::to_string(size + kBodyAt));
  }
  require(body.size() < kHuge, kMalformed);
  require(checksum(body) == word_at(bytes, kChecksumAt),
          "the stored grammar has been changed, since its checksum is wrong; copy or compile it again");
  return body;
}

Stored read_body(BodyReader body, const Limits& limits) {
  const auto source = std::make_shared<Source>();
  for (const auto field : kStoredLimits) {
    const u64 own = body.number();
    const u64 limit = source->limits.*field = limits.*field ? limits.*field : own;
    require(limit > 0 && limit < u64(1) << 62, "a limit of the stored grammar is out of range");
  }
  source->code = body.code();
  read_patterns(body, *source);
  for (std::size_t left = body.size(); left; --left) source->texts.push_back(source->arena.copy_text(body.text()));
  Stored stored{source, {}};
  for (std::size_t left = body.size(); left; --left) {
    for (std::string& part : stored.relaxed.emplace_back()) part = body.bytes();
  }
  require(body.done(), kMalformed);
  return stored;
}

}  // namespace

std::string to_bytes(const Source& source, const std::vector<Relaxed>& relaxed) {
  BodyWriter body;
  for (const auto field : kStoredLimits) body.number(source.limits.*field);
  body.code(source.code);
  write_patterns(body, source);
  body.number(source.texts.size());
  for (const std::string_view text : source.texts) body.text(text);
  body.number(relaxed.size());
  for (const Relaxed& keyword : relaxed) {
    for (const std::string& part : keyword) body.text(part);
  }
  require(body.bytes.size() < kHuge, "a stored grammar may have at most 2 GB");

  std::string bytes(kMagic);
  for (const u32 word : {kStoredVersion, u32(body.bytes.size()), checksum(body.bytes)}) append_word(bytes, word);
  return bytes += body.bytes;
}

Stored from_bytes(std::string_view bytes, const Limits& limits) {
  Limits reading = kNoLimits;
  reading.reply_steps = kFreeSteps + kStepsPerByte * bytes.size();
  return Allowance(reading).run([&] {
    Fuel::spend(bytes.size() / 4);
    return read_body(BodyReader(checked_body(bytes)), limits);
  });
}

}  // namespace maskwright
