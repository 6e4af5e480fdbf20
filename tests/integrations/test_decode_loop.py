"""The example for engine authors."""

import runpy

import maskwright as mw
from maskwright.integrations.transformers import GrammarProcessor
from tests.models import EXAMPLES, PERSON_SCHEMA, assert_is_person, run_example


def test_drafts_and_shards_change_no_token(tiny_model, tiny_tokenizer, tiny_vocabulary):
    grammars = [mw.json_schema(PERSON_SCHEMA.read_text(), whitespace="compact"), mw.regex("<[0-9]{2}>QXZJ!")]
    prompts, matchers = ["the quick brown fox", "no"], [mw.Matcher(each, tiny_vocabulary, 70) for each in grammars]
    decode = runpy.run_path(str(EXAMPLES / "decode_loop.py"))["decode"]
    passes = decode(tiny_model, tiny_tokenizer(prompts)["input_ids"], matchers, mw.Shard.from_widths([50, 1, 333]))
    assert passes < len(matchers[0].tokens)
    for prompt, grammar, matcher in zip(prompts, grammars, matchers, strict=True):
        inputs = tiny_tokenizer(prompt, return_tensors="pt")
        processor = GrammarProcessor(grammar, tiny_vocabulary, max_tokens=70)
        output = tiny_model.generate(**inputs, logits_processor=[processor], max_new_tokens=70)
        assert matcher.tokens == output[0, inputs["input_ids"].shape[1] :].tolist()


def test_the_example(tiny_model_folder):
    person, answer = run_example("decode_loop.py", tiny_model_folder).split("\n")
    assert_is_person(person)
    assert answer in ("The capital of France is Paris.", "The capital of France is Rome.")
