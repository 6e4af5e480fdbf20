#include "match/grammar.hpp"

#include "match/tailoring.hpp"

namespace maskwright {
namespace {

// Loading is part of a compile, so it is not held to the limits of one call.
std::shared_ptr<const Program> load(const std::shared_ptr<const Source>& source) {
  Limits limits = kNoLimits;
  limits.reply_steps = source->limits.reply_steps;
  return Allowance(limits).run([&] { return std::make_shared<const Program>(source); });
}

}  // namespace

Tailored::Tailored(const std::shared_ptr<const Program>& original, const Vocabulary& vocabulary, Cache& cache,
                   std::shared_ptr<const Stops> given)
    : vocabulary_id(vocabulary.id), stops(std::move(given)), program(original) {
  Store& store = cache.store;
  const bool spells_own_stop = spells_stop(*original, store, *stops);
  if (!(*stops == *vocabulary.stops)) {
    const bool takes_text =
        std::any_of(stops->ids().begin(), stops->ids().end(), [&](u32 id) { return store.trie.is_text(id); });
    may_lack_byte = takes_text && may_need_stop_byte(*original, store.trie, *stops);
    needs_own_pricer = takes_text || spells_own_stop || spells_stop(*original, store, *vocabulary.stops);
  }
  may_name_stop = spells_own_stop || original->has_tokens;
  if (may_name_stop) program = tailor(*original, store, *stops);
  program_for_texts = program;
  if (!program->has_counts) return;

  std::optional<OwnPricer> own;
  Pricer& pricer = needs_own_pricer ? own.emplace(store, *stops).pricer : cache.pricer;
  for (CountVerdicts verdicts;; program = tailor(*original, store, *stops, verdicts)) {
    costs_[false] = std::make_shared<const Costs>(*program, store, pricer, *stops, false);
    if (!judge_counts(*program, store, pricer, *stops, *costs_[false], verdicts)) break;
  }
}

void Tailored::check() const {
  if (!program_for_texts->root->possible) {
    throw GrammarError("no reply can match this spec with these stop tokens, since it must go on after one");
  }
  if (!program->root->possible) {
    throw GrammarError("a part of this spec needs more tokens than its max_tokens, by any way that is known; raise it");
  }
}

std::shared_ptr<const Costs> Tailored::costs(Store& store, Pricer& pricer, bool whole) const {
  {
    const PublishLock lock;
    if (costs_[whole]) return costs_[whole];
  }
  const auto made = std::make_shared<const Costs>(*program, store, pricer, *stops, whole);
  const PublishLock lock;
  if (!costs_[whole]) costs_[whole] = made;
  return costs_[whole];
}

Grammar::Grammar(std::shared_ptr<const Source> source) : program(load(source)) {}

std::shared_ptr<const Tailored> Grammar::tailored(const Vocabulary& vocabulary, Cache& cache,
                                                  const std::shared_ptr<const Stops>& stops) const {
  {
    const PublishLock lock;
    for (const auto& known : recent_) {
      if (known && known->vocabulary_id == vocabulary.id && *known->stops == *stops) return known;
    }
  }
  const auto made = std::make_shared<const Tailored>(program, vocabulary, cache, stops);
  std::shared_ptr<const Tailored> passed_on = made;  // The oldest ends up here, and is freed outside the lock.
  const PublishLock lock;
  for (auto& known : recent_) known.swap(passed_on);
  return made;
}

}  // namespace maskwright
