"""Small tokenizers and models for tests. Heavy libraries are imported only by the functions that need them."""

import contextlib
import io
import json
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASE_MODEL = "distilbert/distilgpt2"
EXAMPLES = Path(__file__).parents[1] / "examples"
PERSON_SCHEMA = EXAMPLES / "person.schema.json"

CORPUS = [
    '{"name": "Ada", "age": 36, "city": "Paris", "tags": ["red", "green"], "ok": true, "note": null}',
    '{\n  "name": "Zoë",\n  "items": [1, 20, 300.5],\n  "done": false\n}',
    "the quick brown fox says yes or no to the lazy dog, and maybe to the café in 東京",
]

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def byte_level_tokenizer(markers=()):
    """About 360 tokens. Ids 0 to 2 are <|endoftext|>, <|im_start|> and <|im_end|>; `markers` are added last."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=360,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.add_tokens(list(markers))
    return tokenizer


def sentencepiece_tokenizer():
    """Laid out like Llama 2's: <unk>, <s> and </s>, the 256 fallback bytes, then pieces with ▁ for a space."""
    merges = [("▁", "y"), ("e", "s"), ("▁y", "es"), ("n", "o"), ("▁", "no"), ("▁", "▁"), ("▁", "{"), ("▁", '"')]
    pieces = [
        "<unk>",
        "<s>",
        "</s>",
        *(f"<0x{byte:02X}>" for byte in range(256)),
        *'▁yesno{}":é',
        *map("".join, merges),
    ]
    ids = {piece: token for token, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    tokenizer.add_special_tokens(pieces[:3])
    return tokenizer


def save_tokenizer(folder, tokenizer, **configs):
    """Writes tokenizer.json, and NAME.json for each NAME=value."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, value in configs.items():
        (folder / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
    return folder


def save_tiny_model(folder, *, seed=0, markers=(), chat_template=CHAT_TEMPLATE, width=384):
    """A random two-layer Llama over `byte_level_tokenizer`, with padding columns. Its turns end with <|im_end|>."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=byte_level_tokenizer(markers), eos_token="<|im_end|>", pad_token="<|endoftext|>"
    )
    tokenizer.chat_template = chat_template
    config = LlamaConfig(
        vocab_size=width,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=4096,
        initializer_range=0.2,  # spreads the logits, so that rounding does not decide a greedy choice
        bos_token_id=None,
        eos_token_id=2,
        pad_token_id=0,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def allowed_tokens(mask_row):
    """The ids whose bits are set in one row of a mask."""
    return np.flatnonzero(np.unpackbits(mask_row.view(np.uint8), bitorder="little")).tolist()


def run_example(name, *arguments):
    """Runs a script of examples/ in this process, and returns what it printed."""
    path, printed = EXAMPLES / name, io.StringIO()
    with mock.patch("sys.argv", [str(path), *map(str, arguments)]), contextlib.redirect_stdout(printed):
        runpy.run_path(str(path), run_name="__main__")
    return printed.getvalue().removesuffix("\n")


def assert_is_person(text):
    """Checks a reply against the examples' schema, with an independent validator."""
    import jsonschema

    jsonschema.validate(json.loads(text), json.loads(PERSON_SCHEMA.read_text()))
