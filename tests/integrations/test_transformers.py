import json
import re

import pytest
import torch
from transformers import AutoModelForCausalLM

import maskwright as mw
from maskwright.integrations.transformers import GrammarProcessor, model_vocabulary
from tests.models import PERSON_SCHEMA, assert_is_person, run_example, save_tiny_model

PATTERNS = [r"[0-9]{3}-[a-f]{2,6}", r"(yes|no|maybe)( (yes|no)){1,3}", r"é[A-Z]{4}東"]
PROMPTS = ["the quick brown fox", "no", "Paris and the lazy dog says"]


@pytest.fixture(scope="module")
def vocabulary(tiny_model, tiny_tokenizer):
    return model_vocabulary(tiny_model, tiny_tokenizer)


@pytest.fixture(scope="module")
def person():
    return mw.json_schema(PERSON_SCHEMA.read_text())


@pytest.fixture
def generate(tiny_model, tiny_tokenizer):
    def replies(processor, prompts, max_new_tokens=40, **options):
        """Each reply's tokens, up to and including its stop token."""
        torch.manual_seed(0)
        inputs = tiny_tokenizer(prompts, padding=True, return_tensors="pt")
        processors = [processor] if processor else []
        output = tiny_model.generate(**inputs, logits_processor=processors, max_new_tokens=max_new_tokens, **options)
        rows = output[:, inputs["input_ids"].shape[1] :].tolist()
        return [row[: row.index(2) + 1] if 2 in row else row for row in rows]

    return replies


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "top_k": 5, "temperature": 2.0, "num_return_sequences": 4},
        {"num_beams": 4, "num_return_sequences": 3},
        {"num_beams": 3, "do_sample": True, "num_return_sequences": 2},
    ],
    ids=["greedy", "sampling", "beams", "sampled beams"],
)
def test_a_padded_batch_with_a_grammar_per_row(generate, vocabulary, options):
    replies = generate(GrammarProcessor([*map(mw.regex, PATTERNS)], vocabulary), PROMPTS, **options)
    copies = options.get("num_return_sequences", 1)
    assert len(replies) == 3 * copies
    for row, reply in enumerate(replies):
        assert reply[-1] == 2 and re.fullmatch(PATTERNS[row // copies], vocabulary.decode(reply))


@pytest.mark.parametrize("beams", [1, 3])
def test_a_row_is_the_same_alone_and_in_a_batch(generate, vocabulary, beams):
    grammars = [mw.regex(PATTERNS[0]), None, mw.regex(PATTERNS[2])]
    alone = [
        generate(grammar and GrammarProcessor(grammar, vocabulary), [prompt], num_beams=beams)[0]
        for grammar, prompt in zip(grammars, PROMPTS, strict=True)
    ]
    assert generate(GrammarProcessor(grammars, vocabulary), PROMPTS, num_beams=beams) == alone


def test_more_beams_than_replies(generate, vocabulary):
    (reply,) = generate(GrammarProcessor(mw.choice(["7"]), vocabulary), ["no"], num_beams=5)
    assert vocabulary.decode(reply) == "7" and reply[-1] == 2


def test_reuse_across_calls(generate, vocabulary):
    grammar = mw.regex(PATTERNS[0])
    processor = GrammarProcessor(grammar, vocabulary)
    history = "no" + vocabulary.decode(generate(processor, ["no"])[0]) + "<|im_end|>"
    for prompts in ([history], ["no"], [history + "yes"], PROMPTS, PROMPTS, ["no"], ["no!"]):
        assert generate(processor, prompts) == generate(GrammarProcessor(grammar, vocabulary), prompts)


@pytest.mark.parametrize("options", [{}, {"do_sample": True}, {"num_beams": 2}])
def test_replies_finish_within_max_tokens(generate, vocabulary, person, options):
    assert any(reply[-1] != 2 for reply in generate(GrammarProcessor(person, vocabulary), PROMPTS, 60, **options))
    for reply in generate(GrammarProcessor(person, vocabulary, max_tokens=60), PROMPTS, 60, **options):
        assert reply[-1] == 2
        assert_is_person(vocabulary.decode(reply))


@pytest.mark.parametrize("assistant", ["another model", "itself", "prompt lookup"])
def test_assisted_decoding_gives_the_greedy_tokens(generate, vocabulary, person, assistant, tmp_path):
    if assistant == "prompt lookup":
        options = {"prompt_lookup_num_tokens": 5}
    else:
        model = AutoModelForCausalLM.from_pretrained(save_tiny_model(tmp_path, seed=assistant == "another model"))
        model.generation_config.update(num_assistant_tokens=5, assistant_confidence_threshold=0.0)
        options = {"assistant_model": model}
    processor = GrammarProcessor(person, vocabulary, max_tokens=70)
    for prompt in ('{"name": "Ada", "age": 36, "city": "Paris"}', "no"):
        assert generate(processor, [prompt], 70, **options) == generate(processor, [prompt], 70)
    assert_is_person(vocabulary.decode(generate(processor, ["no"], 70, do_sample=True, **options)[0]))


def test_an_assistant_with_another_vocabulary_is_refused(vocabulary):
    processor = GrammarProcessor(mw.regex("a+"), vocabulary)
    processor(torch.tensor([[5]]), torch.zeros(1, 384))
    with pytest.raises(ValueError, match="must share the model's vocabulary"):
        processor(torch.tensor([[6]]), torch.zeros(1, 500))


def test_a_row_that_other_options_empty_never_reaches_the_draw(generate, vocabulary):
    with pytest.raises(mw.DeadEndError, match=r"row 1: .* min_new_tokens"):
        generate(GrammarProcessor([mw.regex("[a-z]+"), mw.regex("7")], vocabulary), PROMPTS[:2], min_new_tokens=5)


def test_a_finished_row_can_always_draw(generate, vocabulary):
    processor = GrammarProcessor([mw.regex("7"), mw.regex("[ -~]{30}")], vocabulary)
    replies = generate(processor, PROMPTS[:2], do_sample=True, no_repeat_ngram_size=2, pad_token_id=2)
    assert [len(vocabulary.decode(reply)) for reply in replies] == [1, 30]


def test_the_raw_logits_are_left_alone(vocabulary):
    logits = torch.zeros(1, 384)
    scores = GrammarProcessor(mw.regex("7"), vocabulary)(torch.tensor([[5]]), logits)
    assert scores.isfinite().sum() == 1 and logits.isfinite().all()


def test_the_example(tiny_model_folder):
    colours, year = run_example("with_transformers.py", tiny_model_folder).splitlines()
    assert 2 <= len(set(json.loads(colours))) == len(json.loads(colours)) and re.fullmatch("[0-9]{4}", year)
