// Programs and vocabularies, and the questions that front ends ask about patterns.
#include "parse/stored.hpp"
#include "python/nodes.hpp"
#include "text/census.hpp"

namespace maskwright::python {
namespace {

constexpr std::pair<const char*, u64 Limits::*> kLimitFields[] = {
    {"threads", &Limits::threads},         {"search_states", &Limits::search_states},
    {"call_steps", &Limits::call_steps},   {"call_bytes", &Limits::call_bytes},
    {"reply_steps", &Limits::reply_steps}, {"token_steps", &Limits::token_steps},
};

nb::object limits_class() { return nb::module_::import_("maskwright.limits").attr("Limits"); }

GrammarHandle load_source(const std::shared_ptr<const Source>& source) {
  return {call([&] { return std::make_shared<const Grammar>(source); })};
}

void make_program(GrammarHandle* self, std::vector<i64> code, const nb::list& patterns, const nb::list& texts,
                  nb::handle limits) {
  const auto source = std::make_shared<Source>();
  source->code = std::move(code);
  source->limits = read_limits(limits);
  for (nb::handle pattern : patterns) source->patterns.push_back(nb::cast<const PatternHandle&>(pattern).shared);
  for (nb::handle text : texts) add_text(*source, text);
  new (self) GrammarHandle{load_source(source)};
}

GrammarHandle flatten_nodes(nb::handle root, nb::handle is_possible, nb::handle limits) {
  const std::shared_ptr<Source> source = flatten(root, is_possible);
  source->limits = read_limits(limits);
  return load_source(source);
}

nb::tuple source_of(const GrammarHandle& self) {
  const Source& source = *self.shared->program->source;
  nb::list patterns, texts;
  for (const auto& pattern : source.patterns) patterns.append(PatternHandle{pattern});
  for (const std::string_view text : source.texts) texts.append(nb::str(text.data(), text.size()));
  return nb::make_tuple(source.code, patterns, texts);
}

// From a pickle of release 0.1, which has the code, the patterns, the texts and two limits.
void restore_program(GrammarHandle* self, const nb::tuple& state) {
  make_program(self, nb::cast<std::vector<i64>>(state[0]), nb::cast<nb::list>(state[1]), nb::cast<nb::list>(state[2]),
               limits_class()("threads"_a = state[3], "search_states"_a = state[4]));
}

nb::bytes store_program(const GrammarHandle& self, const std::vector<nb::bytes>& notes) {
  std::vector<Relaxed> relaxed(notes.size() / 3);
  for (std::size_t note = 0; note < 3 * relaxed.size(); ++note) relaxed[note / 3][note % 3] = view(notes[note]);
  const std::string bytes = to_bytes(*self.shared->program->source, relaxed);
  return nb::bytes(bytes.data(), bytes.size());
}

nb::tuple load_program(const nb::bytes& bytes, nb::handle given) {
  const Limits limits = given.is_none() ? Limits{} : read_limits(given);
  Stored stored;
  const GrammarHandle grammar{call([&, data = view(bytes)] {
    stored = from_bytes(data, limits);
    return std::make_shared<const Grammar>(stored.source);
  })};
  nb::list notes;
  for (const Relaxed& keyword : stored.relaxed) {
    for (const std::string& note : keyword) notes.append(nb::bytes(note.data(), note.size()));
  }
  return nb::make_tuple(grammar, notes);
}

// Runs `question(automaton, start)` for a pattern, on a compile's allowance.
template <class Question>
auto ask(const VocabularyHandle& vocabulary, const PatternHandle& pattern, Allowance& allowance, Question question) {
  return call([&] {
    return allowance.run([&] {
      const std::shared_ptr<Cache> cache = vocabulary.shared->cache();
      Automaton& automaton = cache->store.automaton;
      return question(automaton, automaton.start(*pattern.shared, false));
    });
  });
}

u64 count(const VocabularyHandle& self, const PatternHandle& pattern, u32 cap, Allowance& allowance) {
  return ask(self, pattern, allowance,
             [&](Automaton& automaton, const State* start) { return count_texts(automaton, start, cap); });
}

bool contains(const VocabularyHandle& self, const PatternHandle& pattern, const nb::bytes& bytes,
              Allowance& allowance) {
  return ask(self, pattern, allowance, [text = view(bytes)](Automaton& automaton, const State* state) {
    for (std::size_t i = 0; i < text.size() && state != automaton.dead(); ++i) {
      Fuel::spend(1);
      state = automaton.step(state, text[i]);
    }
    return state->accepting;
  });
}

nb::list texts(const VocabularyHandle& self, const PatternHandle& pattern, Allowance& allowance) {
  nb::list found;
  for (const Bytes& text : ask(self, pattern, allowance, list_texts)) found.append(nb::bytes(text.data(), text.size()));
  return found;
}

std::string dump(const VocabularyHandle& self, const PatternHandle& pattern, Allowance& allowance) {
  return ask(self, pattern, allowance, [](Automaton& automaton, const State* start) {
    return describe(start == automaton.dead() ? *automaton.terms.nothing() : *start->term);
  });
}

}  // namespace

Limits read_limits(nb::handle given) {
  static PyObject* names[std::size(kLimitFields)];  // Lock: the GIL. Every compile looks them up.
  Limits limits;
  PyObject** interned = names;
  for (const auto& [name, field] : kLimitFields) {
    if (!*interned && !(*interned = PyUnicode_InternFromString(name))) throw nb::python_error();
    limits.*field = nb::cast<u64>(given.attr(nb::handle(*interned++)));
    require(limits.*field < u64(1) << 62, "a limit is too large");
  }
  return limits;
}

void bind_grammars(nb::module_& module) {
  nb::class_<GrammarHandle>(module, "Program")
      .def("__init__", make_program, "code"_a, "patterns"_a, "texts"_a, "limits"_a)
      .def_static("from_nodes", flatten_nodes)
      .def("_source", source_of)
      .def_prop_ro("is_empty", [](const GrammarHandle& self) { return !self.shared->program->root->possible; })
      .def_prop_ro("size", [](const GrammarHandle& self) { return self.shared->program->nodes.size(); })
      .def("to_bytes", store_program, "notes"_a)
      .def_static("from_bytes", load_program, "data"_a, "limits"_a.none())
      .def("__setstate__", restore_program);
  module.attr("STORED_VERSION") = kStoredVersion;
  module.attr("VERSION") = MASKWRIGHT_VERSION;

  nb::class_<Allowance>(module, "Allowance")
      .def(
          "__init__", [](Allowance* self, nb::handle limits) { new (self) Allowance(read_limits(limits)); }, "limits"_a)
      .def_prop_ro("spent", [](const Allowance& self) { return self.limits().reply_steps - self.left(); });
}

void bind_vocabulary(nb::module_& module) {
  auto make = [](VocabularyHandle* self, const std::vector<nb::bytes>& tokens, const std::vector<u32>& control_ids,
                 const std::vector<u32>& stop_ids, u32 size, bool drops_leading_space, std::size_t cache_bytes) {
    std::vector<std::string_view> views;
    for (const nb::bytes& token : tokens) views.push_back(view(token));
    new (self) VocabularyHandle{call([&] {
      return std::make_shared<Vocabulary>(views, control_ids, stop_ids, size, drops_leading_space, cache_bytes);
    })};
  };
  nb::class_<VocabularyHandle>(module, "Vocabulary")
      .def("__init__", make, "tokens"_a, "control_ids"_a, "stop_ids"_a, "size"_a, "drops_leading_space"_a,
           "cache_bytes"_a)
      .def_prop_ro("cached_bytes", [](const VocabularyHandle& self) { return self.shared->cached_bytes(); })
      .def("count", count, "pattern"_a, "cap"_a, "allowance"_a)
      .def("contains", contains, "pattern"_a, "text"_a, "allowance"_a)
      .def("texts", texts, "pattern"_a, "allowance"_a)
      .def("dump", dump, "pattern"_a, "allowance"_a);
}

}  // namespace maskwright::python
