"""SentencePiece models. Their protocol buffer is read, since `SentencePieceProcessor` hides the user-defined pieces."""

from __future__ import annotations

from maskwright.errors import VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.pieces import Pieces, Spelling


def read_sentencepiece(data: bytes, where: str, add_prefix_space: bool | None = None) -> Pieces:
    """`add_prefix_space` is that of `tokenizer_config.json`, which overrules the model."""
    with needs_extra("sentencepiece"):
        from google.protobuf.message import DecodeError
        from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
    try:
        model = ModelProto.FromString(data)
    except DecodeError as error:
        raise VocabularyError(f"{where} is cut short, or is no SentencePiece model: {error}") from error
    # These follow the pieces, so a file that is cut between two pieces parses without them.
    if not (model.HasField("trainer_spec") and model.HasField("normalizer_spec")):
        raise VocabularyError(f"{where} is cut short, or is no SentencePiece model: its settings are missing")

    drops = model.normalizer_spec.add_dummy_prefix if add_prefix_space is None else add_prefix_space
    spelling = Spelling.sentencepiece(byte_fallback=model.trainer_spec.byte_fallback, drops_leading_space=drops)
    ids = {entry.piece: token for token, entry in enumerate(model.pieces)}
    pieces = Pieces({token: spelling.bytes_of(piece) for piece, token in ids.items()}, spelling, ids)
    for token, entry in enumerate(model.pieces):
        if entry.type in (entry.CONTROL, entry.UNKNOWN, entry.USER_DEFINED):
            pieces.add(token, entry.piece, special=entry.type != entry.USER_DEFINED)
        if entry.type == entry.CONTROL and entry.piece == model.trainer_spec.eos_piece:
            pieces.stop_ids.add(token)
    return pieces
