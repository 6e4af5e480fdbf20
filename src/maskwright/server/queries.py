"""The routes that generate nothing: counts of tokens, and the tokenizer. Those with a body run in a worker process."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from maskwright.chat import ChatFormat
from maskwright.errors import RequestError
from maskwright.server.protocols.chat import ChatCompletions
from maskwright.server.protocols.completions import Completions
from maskwright.server.protocols.fields import Many, Options, TokenId, checked
from maskwright.server.protocols.messages import Messages
from maskwright.server.protocols.protocol import Json
from maskwright.server.protocols.responses import Responses

if TYPE_CHECKING:
    from maskwright.server.intake import Intake


class _TokenizeOptions(Options):
    """What /tokenize takes besides the fields of a chat or a completion. The last two are llama.cpp's."""

    return_token_strs: bool = False
    content: str | None = None
    add_special: bool = False


class _DetokenizeBody(Options):
    model: str | None = None
    tokens: Many[TokenId]
    skip_special_tokens: bool = False


def _count_messages(body: Json, intake: Intake) -> Json:
    return {"input_tokens": len(intake.prompt_ids(Messages(body, intake.recall).request))}


def _count_input(body: Json, intake: Intake) -> Json:
    request = Responses(body | {"store": False}, intake.recall).request
    return {"object": "response.input_tokens", "input_tokens": len(intake.prompt_ids(request))}


def _tokenize(body: Json, intake: Intake) -> Json:
    given = _without_nulls(body)
    own = checked(_TokenizeOptions, {name: given.pop(name) for name in _TokenizeOptions.model_fields if name in given})
    if own.content is not None:
        given = {"prompt": own.content, "add_special_tokens": own.add_special} | given
    request = (ChatCompletions if "messages" in given else Completions)(given, intake.recall).request
    if len(request.prompts) > 1:
        raise RequestError("must be one text; send each in a request of its own", "prompt")
    tokens = intake.prompt_ids(request)
    pieces = intake.chat.tokenizer.convert_ids_to_tokens(tokens) if own.return_token_strs else None
    return {"count": len(tokens), "max_model_len": intake.context, "tokens": tokens, "token_strs": pieces}


def _detokenize(body: Json, intake: Intake) -> Json:
    fields, vocabulary = checked(_DetokenizeBody, _without_nulls(body)), intake.chat.vocabulary
    intake.check_model(fields.model)
    if len(fields.tokens) > intake.most_counted:
        raise RequestError(f"there are more than {intake.most_counted:,}; send fewer at a time", "tokens")
    if max(fields.tokens, default=0) >= vocabulary.size:
        raise RequestError(f"must be ids from 0 to {vocabulary.size - 1}", "tokens")
    text = intake.chat.tokenizer.decode(
        fields.tokens, skip_special_tokens=fields.skip_special_tokens, clean_up_tokenization_spaces=False
    )
    return dict.fromkeys(["prompt", "text", "content"], text)  # As vLLM, SGLang and llama.cpp name it.


def tokenizer_info(chat: ChatFormat) -> Json:
    tokenizer = chat.tokenizer
    tokens = {name: getattr(tokenizer, name) for name in ("bos_token", "eos_token", "pad_token")}
    return tokens | {"chat_template": chat.chat_template, "tokenizer_class": type(tokenizer).__name__}


def _without_nulls(body: Json) -> Json:
    return {name: value for name, value in body.items() if value is not None}


QUERIES: dict[str, Callable[[Json, Intake], Json]] = {
    "/v1/messages/count_tokens": _count_messages,
    "/v1/responses/input_tokens": _count_input,
    "/tokenize": _tokenize,
    "/v1/tokenize": _tokenize,
    "/detokenize": _detokenize,
    "/v1/detokenize": _detokenize,
}
