"""The tokenizer in the header of a GGUF file. The weights are mapped, and never read."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from maskwright.errors import VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.config import texts_in
from maskwright.vocabulary.pieces import Pieces, Spelling

_STOP_KEYS = ("ggml.eos_token_id", "ggml.eot_token_id", "ggml.eom_token_id")

_TURN_ENDS = (
    "<end_of_turn>",
    "<turn|>",
    "<|END_OF_TURN_TOKEN|>",
    "<|call|>",
    "<|end|>",
    "<|eom_id|>",
    "<|eom|>",
    "<|eot_id|>",
    "<|eot|>",
    "<|im_end|>",
    "<|return|>",
)
"""A file seldom names more than one of its model's stop tokens. Like llama.cpp, we know the others by their text."""


def read_gguf(path: Path) -> Pieces:
    with needs_extra("gguf"):
        from gguf import TokenType
    fields = _tokenizer_fields(path)
    names = fields.get("ggml.tokens")
    if not names:
        raise VocabularyError(f"{path} holds no tokenizer; of a split model, give the first part")
    spelling = _spelling(fields, path)
    types = fields.get("ggml.token_type") or [TokenType.NORMAL] * len(names)
    if len(types) != len(names):
        raise VocabularyError(f"{path} is damaged: it has {len(names)} tokens and {len(types)} token types")

    # Unused tokens only pad the list to the width of the logits.
    ordinary = [
        b"" if kind == TokenType.UNUSED else spelling.bytes_of(name) for name, kind in zip(names, types, strict=True)
    ]
    pieces = Pieces(dict(enumerate(ordinary)), spelling, {name: token for token, name in enumerate(names)})
    roles = {value for key, value in fields.items() if key.endswith("_token_id")}
    for token, kind in enumerate(types):
        if kind in (TokenType.CONTROL, TokenType.UNKNOWN, TokenType.USER_DEFINED):
            pieces.add(token, names[token], special=kind != TokenType.USER_DEFINED or token in roles)
    pieces.templates += texts_in([value for key, value in fields.items() if key.startswith("chat_template")])
    pieces.stop_ids.update(fields[key] for key in _STOP_KEYS if key in fields)
    pieces.stop_ids.update(_turn_ends(pieces))
    return pieces


def _spelling(fields: dict[str, Any], path: Path) -> Spelling:
    kind = fields.get("ggml.model")
    if kind == "gpt2":
        return Spelling(byte_level=True)
    if kind in ("llama", "t5", "gemma4"):
        drops = fields.get("ggml.add_space_prefix", kind == "llama")
        return Spelling.sentencepiece(byte_fallback=True, drops_leading_space=drops)
    raise VocabularyError(
        f"{path} has a tokenizer of the kind {kind!r}, and only gpt2, llama, t5 and gemma4 are read; "
        "build the Vocabulary from a list of token bytes"
    )


def _turn_ends(pieces: Pieces) -> list[int]:
    used = {name for name in _TURN_ENDS if any(name in template for template in pieces.templates)}
    if "<|channel|>" in pieces.added.values():  # In Harmony it ends one message, and the reply goes on.
        used.discard("<|end|>")
    return [token for token, name in pieces.added.items() if name in used]


def _tokenizer_fields(path: Path) -> dict[str, Any]:
    """The values under `tokenizer.`, by the rest of their keys."""
    import numpy as np
    from gguf import GGUFReader

    class Reader(GGUFReader):
        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            """The library's own reads nothing past the end and goes on, for as long as a damaged count tells it to."""
            kind = np.dtype(dtype).newbyteorder(override_order or self.byte_order)
            if int(offset) + kind.itemsize * int(count) > len(self.data):
                raise EOFError
            return np.frombuffer(self.data, kind, int(count), int(offset))

        def _build_tensors(self, *arguments: Any) -> None:
            with suppress(ValueError):  # The weights may be of a type that is newer than the library.
                super()._build_tensors(*arguments)

    try:
        return {
            key.removeprefix("tokenizer."): field.contents()
            for key, field in Reader(path).fields.items()
            if key.startswith("tokenizer.") and not key.endswith((".merges", ".scores"))
        }
    except EOFError:
        raise VocabularyError(f"{path} is cut short: it ends before all that its header announces") from None
    except (LookupError, OSError, RecursionError, ValueError) as error:
        raise VocabularyError(f"{path} is damaged, or newer than the gguf library: {error}") from error
