"""Which added tokens are text."""

import json
import pickle
from unittest import mock

import pytest
from tokenizers import AddedToken

import maskwright as mw
from maskwright.cli import build_parser
from tests.models import CHAT_TEMPLATE, allowed_tokens, byte_level_tokenizer, save_tokenizer
from tests.vocabulary import makers

TAGS = {"<table>", "</table>", "<h1>", "<code>", "<br/>", "<s>", "</s>"}
MARKERS = ["<｜User｜>", "<think>", "<tool_call>", "<image>", "<TABLE>", "<h7>", "<table", "<table>\n", "</br/>"]
TOKENIZER = byte_level_tokenizer([*sorted(TAGS), *MARKERS, AddedToken("<img>", special=True)])
ID = TOKENIZER.token_to_id
USES_CODE = "{{ '<code>' }}" + CHAT_TEMPLATE


def texts(vocabulary):
    """The added tokens that a reply may hold as text."""
    mask = mw.allocate_mask(1, vocabulary.size)
    mw.Matcher(mw.regex("(?s).+"), vocabulary).fill_mask(mask)
    allowed = set(allowed_tokens(mask[0])) & TOKENIZER.get_added_tokens_decoder().keys()
    assert allowed.isdisjoint(vocabulary.control_ids)
    return set(map(TOKENIZER.id_to_token, allowed))


@pytest.fixture
def folder(tmp_path):
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>", "chat_template": CHAT_TEMPLATE}
    return save_tokenizer(tmp_path, TOKENIZER, tokenizer_config=settings, generation_config={"eos_token_id": 2})


def test_only_plain_html_tags_are_text(folder):
    assert texts(mw.Vocabulary.from_pretrained(folder)) == TAGS
    assert texts(mw.Vocabulary.from_tokenizer(TOKENIZER, stop_ids=[2])) == TAGS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat_template.jinja", USES_CODE),
        ("additional_chat_templates/tool_use.jinja", USES_CODE),
        ("chat_template.json", {"chat_template": USES_CODE}),
        ("processor_config.json", {"chat_template": USES_CODE}),
        ("tokenizer_config.json", {"chat_template": USES_CODE}),
        ("tokenizer_config.json", {"chat_template": [{"name": "tool_use", "template": USES_CODE}]}),
        ("tokenizer_config.json", {"added_tokens_decoder": makers.listed({ID("<code>"): "<code>"}, ["<code>"])}),
        ("tokenizer_config.json", {"extra_special_tokens": {"code_token": "<code>"}}),
        ("special_tokens_map.json", {"bos_token": {"content": "<code>"}}),
        ("special_tokens_map.json", {"additional_special_tokens": ["<code>"]}),
        ("config.json", {"text_config": {"eos_token_id": [ID("<code>")]}}),
        ("config.json", {"image_token_index": ID("<code>")}),
    ],
)
def test_a_tag_that_the_model_uses_stays_a_control_token(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content).replace("<", r"\u003c"))
    assert texts(mw.Vocabulary.from_pretrained(folder)) == TAGS - {"<code>"}


def test_templates_that_are_not_in_the_folder(folder):
    from transformers import PreTrainedTokenizerFast

    named = PreTrainedTokenizerFast(tokenizer_object=TOKENIZER, chat_template={"default": "", "rag": USES_CODE})
    (folder / "own.jinja").write_text(USES_CODE)
    for vocabulary in (
        mw.Vocabulary.from_tokenizer(named, stop_ids=[2]),
        mw.Vocabulary.from_tokenizer(TOKENIZER, stop_ids=[2], chat_template=USES_CODE),
        mw.ChatFormat.from_pretrained(folder, chat_template=folder / "own.jinja").vocabulary,
        mw.Vocabulary.from_pretrained(makers.write_gguf(folder / "m.gguf", TOKENIZER, "gpt2", template=USES_CODE)),
    ):
        assert texts(vocabulary) == TAGS - {"<code>"}


def test_a_hub_models_template_is_fetched_only_for_tags(folder, monkeypatch):
    (folder / "chat_template.jinja").write_text(USES_CODE)
    cache = makers.serve_as_hub(folder, monkeypatch)
    save_tokenizer(folder, byte_level_tokenizer(MARKERS))
    mw.Vocabulary.from_pretrained("some/model")
    assert not (cache / "chat_template.jinja").exists()
    save_tokenizer(folder, TOKENIZER)
    assert texts(mw.Vocabulary.from_pretrained("some/model")) == TAGS - {"<code>"}


def test_sentence_marks_are_html_only_together(folder):
    makers.write_json(folder, special_tokens_map={"bos_token": "<s>"})
    assert texts(mw.Vocabulary.from_pretrained(folder)) == TAGS - {"<s>", "</s>"}


def test_text_ids(folder):
    chosen = [ID("<think>"), ID("<img>")]
    vocabulary = mw.Vocabulary.from_pretrained(folder, text_ids=iter(chosen))
    for same in (pickle.loads(pickle.dumps(vocabulary)), vocabulary):
        assert texts(same) == TAGS | {"<think>", "<img>"}
    assert mw.Vocabulary.from_tokenizer(TOKENIZER, stop_ids=[2], text_ids=chosen).control_ids == vocabulary.control_ids
    assert mw.Vocabulary([b"a", b"<x>", b"<y>"], stop_ids=[], control_ids=[1, 2], text_ids=[1]).control_ids == {2}


def test_control_ids_replace_the_rule(folder):
    vocabulary = mw.Vocabulary.from_pretrained(folder, control_ids=[ID("<h1>"), ID("<img>")], text_ids=[ID("<img>")])
    assert vocabulary.control_ids == {ID("<h1>")}


@pytest.mark.parametrize(
    ("ids", "message"), [([2], "stop token is never text"), ([9999], "holds 9999"), (["<think>"], "of integers")]
)
def test_bad_text_ids(folder, ids, message):
    with pytest.raises(mw.VocabularyError, match=message):
        mw.Vocabulary.from_pretrained(folder, text_ids=ids)


def test_a_prompt_keeps_text_tokens_and_respells_the_others(folder):
    chat = mw.ChatFormat.from_pretrained(folder, text_ids=[ID("<image>")])
    for content in ("<table><image>", "<table><image><｜User｜><img>"):
        prompt = chat.prepare({"messages": [{"role": "user", "content": content}]}).prompt_ids
        added = [token for token in prompt if token in TOKENIZER.get_added_tokens_decoder()]
        assert added == [1, ID("<table>"), ID("<image>"), 2, 1]
        assert content in chat.vocabulary.decode(prompt)
    with pytest.raises(mw.VocabularyError, match="when you make it"):
        mw.ChatFormat.from_pretrained(folder, vocabulary=chat.vocabulary, text_ids=[ID("<img>")])


def test_the_servers_flag(folder, monkeypatch, capsys):
    from maskwright.server.preparing import load_chat

    monkeypatch.setattr("maskwright.server.launch.serve", load_chat)
    arguments = build_parser().parse_args(["serve", "--text-ids", f"{ID('<image>')},{ID('<h7>')}", str(folder)])
    monkeypatch.setattr("maskwright.cli.serve.logging", mock.Mock())
    assert texts(arguments.run(arguments).vocabulary) == TAGS | {"<image>", "<h7>"}
    with pytest.raises(SystemExit):
        build_parser().parse_args(["serve", "--text-ids", "<image>", str(folder)])
    assert "not a list of token ids" in capsys.readouterr().err
