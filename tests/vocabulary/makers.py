"""One tokenizer in each format, beside the `tokenizer.json` that transformers or tokenizers makes of it."""

import base64
import io
import json
import re
import shutil
from importlib.resources import files

import pytest

import maskwright as mw
from tests.models import CHAT_TEMPLATE, CORPUS, byte_level_tokenizer

PATTERN = r"\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+"
SYMBOLS = ["<|im_start|>", "<|im_end|>", "<table>", "</table>", "\n\n"]


def write_json(folder, **values):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in values.items():
        (folder / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
    return folder


def listed(contents, special=()):
    """An `added_tokens_decoder`."""
    return {str(token): {"content": text, "special": text in special} for token, text in contents.items()}


def byte_strings():
    """The 256 bytes, and then some 100 merged tokens."""
    vocabulary = mw.Vocabulary.from_tokenizer(byte_level_tokenizer(), stop_ids=[2])
    return [bytes([byte]) for byte in range(256)] + [*map(vocabulary.token_bytes, range(259, vocabulary.size))]


def write_ranks(path, tokens):
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(data), token) for token, data in enumerate(tokens)))
    return path


def tiktoken_folder(folder, name="tiktoken.model"):
    """Laid out like Kimi's: the listed tokens leave gaps, some are not special, and the logits are wider still."""
    tokens = byte_strings()
    added = {len(tokens) + step: text for step, text in [(0, "[BOS]"), (1, "<|im_end|>"), (3, "<|im_start|>")]}
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "added_tokens_decoder": listed(added | {len(tokens) + 6: "<think>"}, special=added.values()),
        "eos_token": "<|im_end|>",
        "chat_template": CHAT_TEMPLATE,
    }
    write_json(folder, tokenizer_config=settings, config={"model_type": "llama", "vocab_size": 384})
    return write_ranks(folder / name, tokens)


def tekken_folder(folder, version="v13"):
    """The list of byte strings is longer than the model's vocabulary, as in the real files."""
    pytest.importorskip("mistral_common")
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(data).decode(), "token_str": None}
        for rank, data in enumerate(byte_strings())
    ]
    config = {"pattern": PATTERN, "default_vocab_size": 360, "default_num_special_tokens": 30, "version": version}
    description = {"config": config | {"num_vocab_tokens": len(vocab)}, "vocab": vocab}
    if version != "v3":
        names = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>", "<|im_start|>", "<|im_end|>"]
        description["special_tokens"] = [
            {"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(names)
        ]
    write_json(folder, tekken=description, config={"model_type": "mistral", "vocab_size": 384, "eos_token_id": 2})
    (folder / "chat_template.jinja").write_text(CHAT_TEMPLATE)
    return folder / "tekken.json"


def sentencepiece_folder(folder, tokenizer_class="TokenizersBackend", **options):
    model = io.BytesIO()
    options = {"model_type": "bpe", "byte_fallback": True, "user_defined_symbols": SYMBOLS} | options
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        vocab_size=360,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    symbols = dict(enumerate(options["user_defined_symbols"], 3))
    settings = {"tokenizer_class": tokenizer_class, "added_tokens_decoder": listed(symbols), "eos_token": "</s>"}
    write_json(folder, tokenizer_config=settings | {"chat_template": CHAT_TEMPLATE}, config={"vocab_size": 384})
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    return folder / "tokenizer.model"


def mistrals_file(name):
    return files(pytest.importorskip("mistral_common")) / "data" / name


def write_gguf(path, tokenizer, kind, *, template=CHAT_TEMPLATE, padding=0, **values):
    """The header that llama.cpp's converter writes for a `tokenizers.Tokenizer`, and one small tensor."""
    import numpy as np

    gguf = pytest.importorskip("gguf")
    pieces = [tokenizer.id_to_token(token) for token in range(tokenizer.get_vocab_size())]
    types = [gguf.TokenType.BYTE if re.fullmatch("<0x..>", piece) else gguf.TokenType.NORMAL for piece in pieces]
    for token, added in tokenizer.get_added_tokens_decoder().items():
        pieces[token] = added.content
        types[token] = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(512)
    writer.add_embedding_length(64)
    writer.add_feed_forward_length(64)
    writer.add_block_count(1)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model(kind)
    writer.add_token_list([*pieces, *["[PAD]"] * padding])
    writer.add_token_types([*types, *[gguf.TokenType.UNUSED] * padding])
    if kind == "gpt2":
        writer.add_token_merges([" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]])
    writer.add_chat_template(template)
    for name, value in ({"bos_token_id": 1, "eos_token_id": 2} | values).items():
        getattr(writer, f"add_{name}")(value)
    writer.add_tensor("output_norm.weight", np.ones(64, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def serve_as_hub(folder, monkeypatch):
    """Makes every hub id mean this folder, and returns the one that its files are fetched into."""
    from huggingface_hub.utils import filter_repo_objects

    cache = write_json(folder / "cache")

    def download(repository, *, allow_patterns, **options):
        for file in filter_repo_objects(folder.iterdir(), allow_patterns=allow_patterns, key=lambda path: path.name):
            shutil.copy(file, cache)
        return str(cache)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    return cache


def converted(folder):
    """A folder with the `tokenizer.json` that transformers makes of this one, and the same `config.json`."""
    from transformers import AutoTokenizer

    target = folder.with_name(f"{folder.name}-converted")
    AutoTokenizer.from_pretrained(folder, mistral_format=False).save_pretrained(target)
    assert (target / "tokenizer.json").exists() and not (folder / "tokenizer.json").exists()
    shutil.copy(folder / "config.json", target)
    return target
