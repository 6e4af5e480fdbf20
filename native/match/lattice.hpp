// Reads a plain text with a grammar, in every way that a vocabulary's tokens can spell it. A control token is spelled
// by its letters here, and a stop token that ends the text may also be left out of it.
#pragma once

#include "parse/parser.hpp"

namespace maskwright {

// No lock: it has one owner. What it is given must outlive it.
class Lattice {
 public:
  struct Reached {
    u32 offset;
    Position position;
  };

  Lattice(Parser& parser, std::string_view text) : parser(parser), text(text) { parser.shares_texts = true; }

  // Calls `visit` for each offset, in order, at which a token can end.
  void run(const Node& node, u32 begin, const std::function<void(const Reached&)>& visit);
  bool can_end(const Reached& reached);
  // The first letters of the tokens that can follow.
  ByteSet next_bytes(const Position& position);

  Parser& parser;
  const std::string_view text;
};

// How far a text is the start of a reply.
struct Verdict {
  u32 offset = 0;  // the furthest that is between characters
  bool can_end = false;
  ByteSet expected;  // only if asked for
};

Verdict judge(Lattice& lattice, bool wants_expected);

// The names of the tokens that a program matches, if those and single bytes are all the vocabulary that it takes to
// judge a text. They are not where it has ids, counts, or a set of any other tokens that it cannot repeat at will.
std::optional<Vector<std::string_view>> names_for_text(const Program& program);

}  // namespace maskwright
