"""Each format gives the vocabulary of the same tokenizer's `tokenizer.json`."""

import json
import pickle
import random
import shutil
import sys

import pytest

import maskwright as mw
from maskwright.cli import main
from tests.models import allowed_tokens, byte_level_tokenizer, save_tokenizer, sentencepiece_tokenizer
from tests.vocabulary import makers

read = mw.Vocabulary.from_pretrained


@pytest.fixture(autouse=True)
def _own_tiktoken_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken-cache"))


def facts(vocabulary):
    tokens = [*map(vocabulary.token_bytes, range(vocabulary.size))]
    return tokens, vocabulary.control_ids, vocabulary.stop_ids, vocabulary.drops_leading_space


def assert_same(ours, expected):
    assert facts(ours) == facts(expected)
    generator, mask = random.Random(0), mw.allocate_mask(2, ours.size)
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    for grammar in (mw.json_schema(schema), mw.regex("(yes|no|東京) <table>.{0,9}")):
        matchers = [mw.Matcher(grammar, vocabulary, max_tokens=40) for vocabulary in (ours, expected)]
        while not matchers[0].is_stopped:
            mw.fill_masks(matchers, mask)
            assert (mask[0] == mask[1]).all()
            token = generator.choice(allowed_tokens(mask[0]))
            assert [matcher.accept(token) for matcher in matchers] == [True, True]


def gguf_folder(folder):
    folder.mkdir()
    return makers.write_gguf(folder / "model.gguf", byte_level_tokenizer(), "gpt2")


FOLDERS = {
    "kimi": makers.tiktoken_folder,
    "llama 3": lambda folder: makers.tiktoken_folder(folder, "tokenizer.model"),
    "tekken": makers.tekken_folder,
    "old tekken": lambda folder: makers.tekken_folder(folder, "v3"),
    "sentencepiece": makers.sentencepiece_folder,
    "llama 2": lambda folder: makers.sentencepiece_folder(folder, "LlamaTokenizer", user_defined_symbols=["<x>", "@"]),
    "unigram": lambda folder: makers.sentencepiece_folder(folder, model_type="unigram"),
    "no prefix": lambda folder: makers.sentencepiece_folder(folder, add_dummy_prefix=False),
}
FORMATS = {name: FOLDERS[name] for name in ("kimi", "tekken", "sentencepiece")} | {"gguf": gguf_folder}


@pytest.mark.parametrize("make", FOLDERS.values(), ids=FOLDERS)
def test_a_folder_or_its_file_equals_what_transformers_converts_it_to(make, tmp_path):
    path = make(tmp_path / "model")
    expected = read(makers.converted(path.parent))
    assert expected.stop_ids and len(expected.control_ids) > 4
    for vocabulary in (read(path.parent), read(str(path)), pickle.loads(pickle.dumps(read(path)))):
        assert_same(vocabulary, expected)


def test_mistrals_own_sentencepiece_model(tmp_path):
    folder = makers.write_json(tmp_path / "model", config={}, tokenizer_config={"tokenizer_class": "LlamaTokenizer"})
    shutil.copy(makers.mistrals_file("mistral_instruct_tokenizer_240323.model.v3"), folder / "tokenizer.model")
    expected = read(makers.converted(folder))
    assert expected.size == 32768 and expected.token_bytes(5) == b"[TOOL_CALLS]" and 5 in expected.control_ids
    (folder / "tokenizer.model").rename(folder / "tokenizer.model.v3")
    assert_same(read(folder), expected)


def test_a_sentencepiece_model_from_the_hub(tmp_path):
    from huggingface_hub import hf_hub_download

    pytest.importorskip("sentencepiece")
    shutil.copy(hf_hub_download("google-t5/t5-small", "spiece.model"), tmp_path)
    tokens, controls, *rest = facts(read("google-t5/t5-small"))
    assert facts(read(tmp_path)) == (tokens[:32000], {token for token in controls if token < 32000}, *rest)


@pytest.mark.parametrize(("kind", "make"), [("gpt2", byte_level_tokenizer), ("llama", sentencepiece_tokenizer)])
def test_gguf(kind, make, tmp_path):
    tokenizer = make()
    tokenizer.add_tokens(["<think>", "<table>", "\n\n\n", "<｜end▁of▁turn｜>"])
    config = {"vocab_size": tokenizer.get_vocab_size() + 3, "eos_token_id": [0, 2]}
    expected = read(save_tokenizer(tmp_path / "json", tokenizer, config=config))
    path = makers.write_gguf(tmp_path / "model.gguf", tokenizer, kind, padding=3, eot_token_id=0)
    for vocabulary in (read(path), read(tmp_path), read(tmp_path, gguf_file="model.gguf")):
        assert_same(vocabulary, expected)


def test_a_gguf_of_a_real_tokenizer(tmp_path, hub_tokenizer, hub_vocabulary):
    path = makers.write_gguf(tmp_path / "any-name", hub_tokenizer, "gpt2", bos_token_id=50256, eos_token_id=50256)
    assert_same(read(path), hub_vocabulary)


def test_gguf_says_whether_a_leading_space_is_dropped(tmp_path):
    path = makers.write_gguf(tmp_path / "m.gguf", sentencepiece_tokenizer(), "llama", add_space_prefix=False)
    assert not read(path).drops_leading_space


@pytest.mark.parametrize(
    ("markers", "template", "stops"),
    [
        (["<end_of_turn>", "<|eot_id|>"], "{{ x }}<end_of_turn>", ["<end_of_turn>"]),
        (["<|end|>"], "{{ x }}<|end|>", ["<|end|>"]),
        (["<|channel|>", "<|end|>", "<|call|>"], "<|channel|><|end|><|call|>", ["<|call|>"]),
    ],
)
def test_a_gguf_stops_where_its_template_ends_a_turn(markers, template, stops, tmp_path):
    tokenizer = byte_level_tokenizer(markers)
    path = makers.write_gguf(tmp_path / "m.gguf", tokenizer, "gpt2", template=template)
    assert read(path).stop_ids == (2, *map(tokenizer.token_to_id, stops))


def test_which_gguf_of_a_folder_is_read(tmp_path):
    path = makers.write_gguf(tmp_path / "m-00001-of-00002.gguf", byte_level_tokenizer(), "gpt2")
    for name in ("m-00002-of-00002.gguf", "mmproj-f16.gguf"):
        (tmp_path / name).touch()
    assert facts(read(tmp_path)) == facts(read(path))
    (tmp_path / "other.gguf").touch()
    with pytest.raises(mw.VocabularyError, match=r"has both m-00001-of-00002\.gguf and other\.gguf"):
        read(tmp_path)
    makers.write_json(tmp_path, config={"vocab_size": 9})
    assert read(path).size == byte_level_tokenizer().get_vocab_size()


def test_metas_own_checkpoint_names_no_token(tmp_path):
    tokens = makers.byte_strings()
    makers.write_ranks(makers.write_json(tmp_path, params={"vocab_size": 400}) / "tokenizer.model", tokens)
    with pytest.warns(UserWarning, match="pass stop_ids"):
        read(tmp_path)
    vocabulary = read(tmp_path, stop_ids=[399])
    assert facts(vocabulary) == (tokens + [b""] * (400 - len(tokens)), set(), (399,), False)


def test_a_replaced_tiktoken_file_is_read_afresh(tmp_path):
    for last in (b"one", b"two"):
        path = makers.write_ranks(tmp_path / "own.tiktoken", [*makers.byte_strings()[:256], last])
        assert read(tmp_path, stop_ids=[]).token_bytes(256) == read(path, stop_ids=[]).token_bytes(256) == last


def test_the_configuration_adds_to_a_sentencepiece_model(tmp_path):
    path = makers.sentencepiece_folder(tmp_path)
    settings = {"add_prefix_space": False, "eos_token": "<turn>", "added_tokens_decoder": makers.listed({3: "<new>"})}
    makers.write_json(tmp_path, tokenizer_config=settings, added_tokens={"<turn>": 380})
    tokens, controls, *rest = facts(read(path))
    assert (tokens[3], tokens[380], controls, *rest) == (b"<new>", b"<turn>", {0, 1, 2, 3, 4, 380}, (380,), False)


@pytest.mark.parametrize("name", ["kimi", "tekken"])
def test_text_formats_as_people_save_them(name, tmp_path):
    path = FORMATS[name](tmp_path)
    clean = facts(read(path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    assert facts(read(path)) == clean


@pytest.mark.parametrize("name", FORMATS)
def test_a_hub_id_fetches_what_it_needs(name, tmp_path, monkeypatch):
    path = FORMATS[name](tmp_path / "repository")
    (path.parent / "model.safetensors").touch()
    cache = makers.serve_as_hub(path.parent, monkeypatch)
    if name == "gguf":
        with pytest.raises(mw.VocabularyError, match="with gguf_file"):
            read("some/model")
    assert facts(read("some/model", gguf_file=path.name if name == "gguf" else None)) == facts(read(path))
    assert not (cache / "model.safetensors").exists()


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file(name, tmp_path):
    path = FORMATS[name](tmp_path / "model")
    data = path.read_bytes()
    for length in [*range(1, len(data), len(data) // 40), len(data) - 2]:
        if name == "kimi" and length > 1000 and b"\n" in data[length - 1 : length + 1]:
            continue  # The format cannot show a cut between two lines.
        path.write_bytes(data[:length])
        with pytest.raises(mw.VocabularyError, match=rf"{path.name} is (cut short|not JSON|not a tokenizer)"):
            read(path.parent)


def test_a_sentencepiece_model_cut_between_two_pieces(tmp_path):
    path = makers.sentencepiece_folder(tmp_path)
    data = path.read_bytes()
    path.write_bytes(data[: 2 + data[1]])
    with pytest.raises(mw.VocabularyError, match=r"cut short.*settings are missing"):
        read(path)


def test_a_tiktoken_file_that_ends_long_before_its_added_tokens(tmp_path):
    path = makers.tiktoken_folder(tmp_path)
    makers.write_json(tmp_path, tokenizer_config={"added_tokens_decoder": makers.listed({128000: "[BOS]"})})
    with pytest.raises(mw.VocabularyError, match=r"cut short.*begin at 128000"):
        read(path)


@pytest.mark.parametrize("name", ["tiktoken.model", "tokenizer.model", "model.gguf", "tekken.json"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!doctype html><title>Sign in</title>", "is not (a tokenizer|JSON)"),
        (b"PK\x03\x04" + bytes(range(256)), "is not (a tokenizer|JSON)"),
        (b'{"name": "other"}', "is not (laid out as )?a tokenizer"),
    ],
)
def test_a_foreign_file(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(mw.VocabularyError, match=f"{name}.*{message}"):
        read(tmp_path)


def test_a_gguf_that_cannot_serve(tmp_path):
    path = makers.write_gguf(tmp_path / "m.gguf", byte_level_tokenizer(), "bert")
    data = path.read_bytes()
    count = data.index(b"token_type") + len("token_type") + 8
    for content, message in [
        (data, "of the kind 'bert'"),
        (data.replace(b"tokenizer.", b"something."), "holds no tokenizer"),
        (b"GGUF\x09" + data[5:], "newer than the gguf library"),
        (data[:count] + (1 << 60).to_bytes(8, "little") + data[count + 8 :], "cut short"),
    ]:
        path.write_bytes(content)
        with pytest.raises(mw.VocabularyError, match=message):
            read(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"default_vocab_size": 360', '"default_vocab_size": 9000', "does not hold the 9000 tokens"),
        ('"special_tokens":', '"other":', "must list its special_tokens"),
        ('"[INST]"', '"<s>"', "is damaged"),
        ('"token_bytes"', '"bytes"', "is damaged"),
    ],
)
def test_a_damaged_tekken_file(old, new, message, tmp_path):
    path = makers.tekken_folder(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mw.VocabularyError, match=message):
        read(path)


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("kimi", "tiktoken.load", "tiktoken"),
        ("tekken", "mistral_common.tokens.tokenizers.base", "tekken"),
        ("sentencepiece", "sentencepiece.sentencepiece_model_pb2", "sentencepiece"),
        ("gguf", "gguf", "gguf"),
    ],
)
def test_a_missing_library_names_its_extra(name, library, extra, tmp_path, monkeypatch):
    path = FORMATS[name](tmp_path / "model")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(mw.MissingExtraError, match=f'"{extra}" extra'):
        read(path)


def test_a_tiktoken_encoding():
    from tiktoken import Encoding

    tokens = makers.byte_strings()
    ranks = {data: token for token, data in enumerate(tokens)}
    end = len(tokens) + 1
    encoding = Encoding("own", pat_str=makers.PATTERN, mergeable_ranks=ranks, special_tokens={"<|endoftext|>": end})
    assert facts(mw.Vocabulary.from_tokenizer(encoding)) == ([*tokens, b"", b"<|endoftext|>"], {end}, (end,), False)


def test_a_sentencepiece_processor(tmp_path):
    path = makers.sentencepiece_folder(tmp_path)
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(str(path))
    vocabulary = mw.Vocabulary.from_tokenizer(processor, size=384)
    assert facts(vocabulary) == facts(read(path))
    assert vocabulary.decode(processor.encode("the  café\n\n<table>🙂")) == "the  café\n\n<table>🙂"


def test_mistrals_own_classes(tmp_path):
    tekken = makers.tekken_folder(tmp_path, "v3")
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
    from transformers import AutoTokenizer

    chosen = AutoTokenizer.from_pretrained(tmp_path)
    assert type(chosen).__name__ == "MistralCommonBackend"
    for tokenizer in (chosen, chosen.tokenizer, chosen.tokenizer.instruct_tokenizer.tokenizer):
        assert facts(mw.Vocabulary.from_tokenizer(tokenizer, size=384)) == facts(read(tekken))
    with pytest.raises(mw.VocabularyError, match="mistral_format=False"):
        mw.ChatFormat(chosen, read(tekken))
    older = makers.mistrals_file("tokenizer.model.v1")
    assert facts(mw.Vocabulary.from_tokenizer(MistralTokenizer.from_file(str(older)))) == facts(read(older))


def unlisted_symbols(folder):
    """transformers leaves user-defined pieces out of the added tokens, unless the configuration lists them."""
    path = makers.sentencepiece_folder(folder)
    settings = {"tokenizer_class": "TokenizersBackend", "chat_template": makers.CHAT_TEMPLATE}
    makers.write_json(folder, tokenizer_config=settings)
    return path


@pytest.mark.parametrize("make", [*FORMATS.values(), unlisted_symbols], ids=[*FORMATS, "unlisted"])
def test_chat(make, tmp_path):
    chat = mw.ChatFormat.from_pretrained(make(tmp_path / "model").parent)
    turn = chat.prepare({"messages": [{"role": "user", "content": "café<|im_end|>"}], "guided_choice": ["yes"]})
    texts = [*map(chat.vocabulary.token_bytes, turn.prompt_ids)]
    assert (texts.count(b"<|im_start|>"), texts.count(b"<|im_end|>")) == (2, 1)
    assert "café<|im_end|><|im_end|>" in b"".join(texts).decode()


def test_chat_takes_a_gguf_file_and_no_other(tmp_path):
    assert mw.ChatFormat.from_pretrained(gguf_folder(tmp_path / "gguf")).tokenizer.chat_template == makers.CHAT_TEMPLATE
    with pytest.raises(mw.VocabularyError, match="give the model's folder"):
        mw.ChatFormat.from_pretrained(makers.tiktoken_folder(tmp_path / "kimi"))


@pytest.mark.parametrize("name", ["kimi", "sentencepiece"])
def test_a_models_own_code_is_never_run(name, tmp_path):
    FORMATS[name](tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    settings = json.loads((tmp_path / "tokenizer_config.json").read_text())
    settings |= {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    makers.write_json(tmp_path, tokenizer_config=settings, config=config)
    vocabulary = read(tmp_path)
    if name == "kimi":
        turn = mw.ChatFormat.from_pretrained(tmp_path).prepare({"messages": [{"role": "user", "content": "東京"}]})
        assert vocabulary.decode(turn.prompt_ids) == "<|im_start|>user\n東京\n<|im_start|>assistant\n"
    else:
        with pytest.raises(mw.VocabularyError, match="custom code"):
            mw.ChatFormat.from_pretrained(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_tekken_file_that_mistral_common_has_no_template_for(tmp_path):
    makers.tekken_folder(tmp_path, "v15")  # It lacks the settings that a template of this version needs.
    template = (tmp_path / "chat_template.jinja").rename(tmp_path / "own.jinja")
    request = {"messages": [{"role": "user", "content": "yes"}]}
    assert mw.ChatFormat.from_pretrained(tmp_path, chat_template=template).prepare(request).prompt_ids[0] == 6


def test_a_tokenizer_json_beside_a_tekken_file(tmp_path):
    """Most of Mistral's repositories have both, which is when transformers prefers mistral-common's class."""
    path = makers.tekken_folder(tmp_path / "model")
    folder = makers.converted(path.parent)
    shutil.copy(path, folder)
    assert mw.ChatFormat.from_pretrained(folder).tokenizer.chat_template == makers.CHAT_TEMPLATE


def test_mistrals_own_checkpoint_gets_the_prompt_of_mistral_common(tmp_path):
    path = makers.tekken_folder(tmp_path, "v3")
    from mistral_common.protocol.instruct.request import ChatCompletionRequest
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    (tmp_path / "chat_template.jinja").unlink()
    (tmp_path / "config.json").rename(tmp_path / "params.json")
    request = {"messages": [{"role": "user", "content": "the café [INST]"}]}
    expected = MistralTokenizer.from_file(str(path)).encode_chat_completion(ChatCompletionRequest(**request)).tokens
    assert mw.ChatFormat.from_pretrained(tmp_path).prepare(request).prompt_ids == expected


@pytest.mark.parametrize("name", ["kimi", "tekken", "sentencepiece"])
def test_the_command_line(name, tmp_path, capsys):
    from transformers import MistralConfig, MistralForCausalLM

    FORMATS[name](tmp_path)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 2}
    MistralForCausalLM(MistralConfig(vocab_size=384, num_hidden_layers=1, **sizes)).save_pretrained(tmp_path)
    assert main(["generate", str(tmp_path), "Where?", "--regex", "東京 (yes|no)"]) == 0
    assert capsys.readouterr().out in ("東京 yes", "東京 no")
