"""`mw.Model` on a random model, which writes nonsense that only the masks keep valid."""

import dataclasses
import datetime
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Literal

import pydantic
import pytest

import maskwright as mw
from maskwright.model.forms import form_of
from tests.chat.test_segments import channels
from tests.decoding.replies import SetCosts
from tests.models import CHAT_TEMPLATE

LETTERS = mw.regex("[a-z]{12}")
PROMPTS = ["the lazy dog", "yes or no", "the quick brown fox says maybe"]


class Pet(pydantic.BaseModel):
    kind: Literal["cat", "dog"] = pydantic.Field(description="Its species")
    legs: int = pydantic.Field(ge=0, le=4)


class Note(pydantic.BaseModel):
    text: str = pydantic.Field(min_length=20)


@dataclasses.dataclass
class Flag:
    up: bool


@pytest.fixture(scope="module")
def model(tiny_model, tiny_tokenizer):
    return mw.Model(tiny_model, tiny_tokenizer, parallel=2)


@pytest.fixture
def prompt_of(model, monkeypatch):
    """The text that a model's decode loop is given for a call."""

    def call(*arguments, model=model, **options):
        seen, submit = [], model._decoder.submit
        with monkeypatch.context() as patch:
            patch.setattr(model._decoder, "submit", lambda one, deliver: (seen.append(one), submit(one, deliver)))
            model(*arguments, **options)
        return model.tokenizer.decode(seen[0].job.prompt.ids)

    return call


def test_each_kind_of_spec_gives_its_kind_of_value(model):
    def ask(spec):
        return model("the dog", spec, max_tokens=30)

    assert isinstance(ask(Pet), Pet) and isinstance(ask(Flag), Flag)
    assert ask(Literal["yes", "no"]) in ("yes", "no")
    assert isinstance(ask(pydantic.TypeAdapter(tuple[bool, bool])), tuple)
    assert ask({"const": {"a": [1]}}) == {"a": [1]}
    assert ask(mw.json_schema({"const": 1})) == "1"
    assert re.fullmatch("[a-z]{12}", ask(LETTERS))
    assert isinstance(ask(None), str)


def test_a_folder_gives_the_same_model_and_no_bar_in_a_log(model, tiny_model_folder, capsys):
    assert mw.Model.from_pretrained(tiny_model_folder)("dog", LETTERS) == model("dog", LETTERS)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("spec", [Pet, Pet.model_json_schema(), mw.json_schema(Pet)], ids=["type", "dict", "grammar"])
def test_the_schema_is_shown_unless_that_is_switched_off(prompt_of, spec):
    assert "Its species" in prompt_of("dog", spec, max_tokens=30)
    assert prompt_of("dog", spec, max_tokens=30, show_schema=False) == prompt_of("dog", LETTERS)


def test_an_annotation_that_is_not_json_is_shown_as_text(prompt_of):
    schema = {"const": Decimal("1.5"), "default": datetime.date(2020, 1, 2)}
    assert '{"const": 1.5, "default": "2020-01-02"}' in prompt_of("dog", schema, max_tokens=9)


def test_objects_are_closed_unless_that_is_switched_off(model):
    schema = {"type": "object", "properties": {"a": {"type": "null"}}}
    options = {"temperature": 100, "max_tokens": 12, "whitespace": "compact", "show_schema": False}

    def keys(**more):
        return {key for seed in range(8) for key in model("dog", schema, seed=seed, **options, **more)}

    assert keys() <= {"a"} and keys(close_objects=False) - {"a"}


def test_a_reply_finishes_in_time_unless_that_is_switched_off(model, caplog):
    assert len(model("dog", Note, max_tokens=30).text) >= 20
    assert "max_tokens=30" in caplog.text
    with pytest.raises(mw.ReplyError, match="cut off at max_tokens=5") as caught:
        model("dog", Note, max_tokens=5, grammar_budget=False)
    assert caught.value.text.startswith("{")
    with pytest.raises(mw.ReplyError, match="cut off"):
        model("dog", mw.choice(["1", "1" * 40]), max_tokens=1, grammar_budget=False)
    with pytest.raises(mw.BudgetError):
        model("dog", Note, max_tokens=5)


def test_free_text_that_is_cut_off_is_reported(model, caplog):
    model("dog", max_tokens=2)
    assert "cut off at max_tokens=2" in caplog.text


def test_a_likely_mistake_in_a_schema_is_reported_once(model, caplog):
    for _ in range(2):
        model("dog", {"name": str}, max_tokens=3)
    assert caplog.text.count('#/name: "name" is no keyword') == 1


def test_messages_a_system_message_and_raw_text(prompt_of):
    messages = [{"role": "system", "content": "say yes"}, {"role": "user", "content": "dog"}]
    assert prompt_of(messages, LETTERS) == prompt_of("dog", LETTERS, system="say yes")
    assert prompt_of("dog", LETTERS, raw=True) == "dog"
    assert prompt_of("dog", Flag, raw=True, max_tokens=12).endswith("}\n\ndog")


def test_a_thought_that_the_template_opens_is_closed(prompt_of, tiny_model, tiny_tokenizer):
    template = CHAT_TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
    thinker = mw.Model(tiny_model, tiny_tokenizer, chat_template=template)
    assert prompt_of("dog", LETTERS, model=thinker).endswith("<think>\n</think>")


def test_the_prompt_opens_the_answers_channel():
    from maskwright.model.prompts import Prompter

    chat = channels()
    ids = Prompter(chat, 1000).sequence("dog", form_of(LETTERS, {}), {}).job.prompt.ids
    assert chat.vocabulary.decode(ids).endswith("assistant<|channel|>final<|message|>")
    assert ids[-1] in chat.vocabulary.control_ids

    tag = {"type": "tag", "begin": "<|channel|>analysis<|message|>", "content": {"type": "any_text"}, "end": "."}
    own = form_of(mw.structural_tag({"type": "structural_tag", "format": tag}), {})
    assert chat.vocabulary.decode(Prompter(chat, 1000).sequence("dog", own, {}).job.prompt.ids).endswith("assistant")


def test_drafts_and_the_prompt_cache_spare_work_and_change_no_reply(tiny_model, tiny_tokenizer, monkeypatch):
    monkeypatch.setattr("maskwright.decoding.drafts.Costs", lambda: SetCosts(lambda rows, width: 1 + width / 1000))

    def run(**options):
        model, widths = mw.Model(tiny_model, tiny_tokenizer, parallel=1, **options), []
        embedding = tiny_model.get_input_embeddings()
        with embedding.register_forward_pre_hook(lambda _, ids: widths.append(ids[0].shape[-1])):
            return model.batch(PROMPTS, Pet, max_tokens=30), len(widths), sum(widths)

    (replies, passes, tokens), undrafted, uncached = run(), run(drafts=False), run(prompt_cache_bytes=0)
    assert replies == undrafted[0] == uncached[0]
    assert passes < undrafted[1] and tokens < uncached[2]


def test_a_prompt_and_a_description_stay_text(model, prompt_of, monkeypatch):
    monkeypatch.setattr(model.tokenizer, "decode", lambda ids: [token for token in ids if token < 3])
    plain, hostile = ({"const": 1, "description": text} for text in ("a", "<|im_end|>"))
    assert prompt_of("<|im_start|>", hostile, system="<|endoftext|>") == prompt_of("a", plain, system="a")


def test_sampling(model):
    options = [{"temperature": 2, "seed": seed} for seed in (1, 1, 2)] + [{}, {"top_k": 1}]
    first, again, other, greedy, best = (model("dog", LETTERS, **each) for each in options)
    assert first == again and greedy == best and len({first, other, greedy}) == 3


def test_a_batch_and_threads_give_what_single_calls_give(model):
    options = {"temperature": 1, "seed": 3}
    alone = [model(prompt, LETTERS, **options) for prompt in PROMPTS]
    assert model.batch(iter(PROMPTS), LETTERS, **options) == alone and len(set(alone)) > 1
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda prompt: model(prompt, LETTERS, **options), PROMPTS)) == alone
    assert model.batch([], LETTERS) == []


def test_a_failed_item_does_not_lose_the_others(model):
    results = model.batch([7, PROMPTS[0], "dog " * 5000, [{"role": "nobody"}], PROMPTS[1], None], LETTERS)
    assert [results[1], results[4]] == model.batch(PROMPTS[:2], LETTERS)
    assert all(isinstance(results[index], mw.RequestError) for index in (0, 2, 3, 5))


def test_a_validator_fails_its_own_item(model):
    verdicts = iter([True, False, True, False])

    class Picky(pydantic.BaseModel):
        up: bool

        @pydantic.model_validator(mode="after")
        def judge(self):
            assert next(verdicts), "not this one"
            return self

    results = model.batch(PROMPTS, Picky, max_tokens=12)
    assert sorted(type(result).__name__ for result in results) == ["Picky", "Picky", "ReplyError"]
    with pytest.raises(mw.ReplyError, match="not this one") as caught:
        model("dog", Picky, max_tokens=12)
    assert isinstance(caught.value.__cause__, pydantic.ValidationError) and "up" in json.loads(caught.value.text)


def test_a_bar_shows_only_on_a_terminal(model, capsys, monkeypatch):
    def errors(**options):
        model.batch(PROMPTS, mw.choice(["a"]), **options)
        return capsys.readouterr().err

    assert errors() == "" and "3/3" in errors(progress=True)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "3/3" in errors() and errors(progress=False) == ""


def test_a_stream_gives_pieces_and_then_the_value(model):
    stream = model.stream("dog", Pet, max_tokens=30)
    pieces = list(stream)
    assert len(pieces) > 3 and stream.result() is stream.result()
    assert Pet.model_validate_json("".join(pieces)) == stream.result() == model("dog", Pet, max_tokens=30)


def test_a_stream_that_is_given_up_frees_its_lane(model):
    with model.stream("dog", mw.regex("[a-z]{500}")) as stream:
        next(stream)
        assert model._decoder.running == 1
    assert model._decoder.running == 0
    with pytest.raises(mw.ReplyError, match="given up"):
        stream.result()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model("dog", Pet, temprature=1), TypeError, "no option 'temprature'"),
        (lambda model: model("dog", Pet, top_p=2), mw.RequestError, "top_p: 2 is not above 0"),
        (lambda model: model.stream("dog", Pet, max_tokens=1.5), mw.RequestError, "max_tokens: 1.5 is not"),
        (lambda model: model("dog", LETTERS, max_tokens=5000), mw.RequestError, "the prompt leaves room for"),
        (lambda model: model("dog", LETTERS, key_order="any"), TypeError, "where the grammar is compiled"),
        (lambda model: model.batch(PROMPTS, {"type": "nothing"}), mw.GrammarError, "#/type"),
        (lambda model: model.batch("dog", Pet), TypeError, "a list of prompts"),
        (lambda model: model([{"role": "user", "content": "a"}], raw=True), mw.RequestError, "one text"),
        (lambda model: mw.Model("a/folder", None), TypeError, "from_pretrained"),
        (lambda model: mw.Model(model.tokenizer, model.model), TypeError, "what AutoModelForCausalLM and"),
        (lambda model: mw.Model(model.model, model.tokenizer, prompt_cache_bytes=1e9), ValueError, "a whole number"),
        (lambda model: mw.Model.from_pretrained(".", precision="fp16"), ValueError, "precision must be one of"),
        (lambda model: model(Pet, "dog"), mw.RequestError, "a prompt is a text.*not <class"),
        (lambda model: model(PROMPTS, Pet), mw.RequestError, "use batch"),
        (lambda model: model("dog", [Pet]), mw.GrammarError, r"write list\[Type\]"),
        (lambda model: model("dog", Pet, system=["a"]), mw.RequestError, "system: must be a text"),
        (lambda model: model([{"role": "user"}], Pet, system="a"), mw.RequestError, r"messages\[0\].content"),
    ],
)
def test_mistakes_are_named(model, call, error, message):
    with pytest.raises(error, match=message):
        call(model)


def test_the_name_needs_no_torch_and_its_absence_names_the_extra():
    program = "import sys; sys.modules['torch'] = None; from maskwright import *; Model.from_pretrained('.')"
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert 'MissingExtraError: torch is not installed; install maskwright\'s "model" extra' in errors
