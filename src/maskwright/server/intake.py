"""From the bytes of a request to what decoding needs. This runs in a worker process, and imports no torch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from maskwright.chat import ChatFormat, Turn
from maskwright.errors import ContextError, MaskwrightError, RequestError
from maskwright.grammar import Relaxed
from maskwright.server.bodies import parse_body
from maskwright.server.faults import Fault
from maskwright.server.images import take_images
from maskwright.server.protocols import ROUTES, Protocol
from maskwright.server.protocols.protocol import Recall, encoded
from maskwright.server.queries import QUERIES
from maskwright.server.request import Request
from maskwright.server.settings import Settings

if TYPE_CHECKING:
    from maskwright.decoding.jobs import Prompt
    from maskwright.server.vision import Vision

MOST_REPORTED = 500
"""Relaxed keywords or hosted tools in a reply's report, which each of its choices repeats."""
_LEAST_COUNTED = 1 << 18
_MOST_IN_BATCH = 1 << 20


@dataclass
class Prepared:
    """It holds no more of the body than the replies need, since the server's process has to unpickle it."""

    protocol: Protocol
    turns: list[Turn] = field(default_factory=list)
    """One for each prompt."""
    with_images: Prompt | None = None
    """The one turn's prompt, if it has any."""
    relaxed: tuple[Relaxed, ...] = ()
    fault: Fault | None = None
    """Why there are no turns."""


def check_model(settings: Settings, name: str | None) -> None:
    served = settings.served_name
    if name not in (None, served):
        raise Fault(404, f"there is no model {name!r}; this server has {served!r}", "model", "model_not_found")


@contextmanager
def in_own_words(request: Request) -> Iterator[None]:
    """Makes an error a `Fault` that names its field as the client did."""
    try:
        yield
    except MaskwrightError as error:
        fault = Fault.of(error)
        raise Fault(fault.status, fault.reason, fault.field and request.name_of(fault.field), fault.code) from None


class Intake:
    """Takes one request."""

    def __init__(
        self, chat: ChatFormat, settings: Settings, context: int, vision: Vision | None, recall: Recall
    ) -> None:
        self.chat, self.settings, self.context, self._vision = chat, settings, context, vision
        self.most_counted = max(2 * context, _LEAST_COUNTED)
        """The most tokens of a text that is only counted or tokenised."""
        self._recall, self._recalled_bytes = cache(recall), 0

    def take(self, route: str, data: bytes) -> Prepared | bytes:
        """A route that generates nothing gives its answer."""
        body = parse_body(data, self.context)
        if route in QUERIES:
            return encoded(QUERIES[route](body, self)).encode()
        prepared = Prepared(ROUTES[route](body, self.recall))
        request = prepared.protocol.request
        try:
            with in_own_words(request):
                self._prepare(request, prepared)
        except Fault as fault:
            prepared = Prepared(prepared.protocol, fault=fault)
        names = {name: own for name, own in request.names.items() if "[" not in name}
        left_out = request.left_out[:MOST_REPORTED]
        prepared.protocol.request = replace(request, model=None, chat={}, prompts=(), names=names, left_out=left_out)
        return prepared

    def recall(self, key: str) -> bytes | None:
        """A few bytes can refer to a large item, again and again."""
        stored = self._recall(key)
        self._recalled_bytes += len(stored or b"")
        if self._recalled_bytes > self.settings.max_body_bytes:
            raise Fault(413, f"the body refers to more than {self.settings.max_body_bytes:,} stored bytes")
        return stored

    def check_model(self, name: str | None) -> None:
        check_model(self.settings, name)

    def prompt_ids(self, request: Request) -> list[int]:
        """Those of the request's one prompt, which need not fit in the context. Nothing is compiled."""
        with in_own_words(request):
            self.check_model(request.model)
            if request.prompts:
                return self.chat.prompt_ids(request.chat | {"prompt": request.prompts[0]}, context=self.most_counted)
            chat, urls = self._without_images(request)
            ids = self.chat.prompt_ids(chat, context=self.most_counted)
            return self._vision.prompt(ids, urls).ids if self._vision and urls else ids

    def _prepare(self, request: Request, prepared: Prepared) -> None:
        self.check_model(request.model)
        room = self.settings.parallel + self.settings.queue
        if request.reply_count > room:
            raise Fault(400, f"this server has room for {room} replies at a time", "n")
        prepared.turns = list(self._completions(request))
        if not request.prompts:
            chat, urls = self._without_images(request)
            turn = self.chat.prepare(chat, context=self.context)
            prepared.turns = [turn]
            if self._vision and urls:
                prepared.with_images = self._vision.prompt(turn.prompt_ids, urls)
                if (tokens := len(prepared.with_images.ids)) > self.context:
                    raise ContextError.of(tokens, self.context, "messages")
        relaxed = prepared.turns[0].relaxed[:MOST_REPORTED]
        prepared.relaxed = tuple(replace(each, pointer=request.pointer_of(each.pointer)) for each in relaxed)

    def _completions(self, request: Request) -> Iterator[Turn]:
        tokens, most = 0, max(_MOST_IN_BATCH, self.context)
        echoes = request.echo * request.reply_count * (1 + (request.sampling.get("logprobs") or 0))
        for index, prompt in enumerate(request.prompts):
            try:
                turn = self.chat.prepare_completion(request.chat | {"prompt": prompt}, context=self.context)
            except RequestError as error:
                is_in_batch = error.field == "prompt" and len(request.prompts) > 1
                raise type(error)(error.reason, f"prompt[{index}]" if is_in_batch else error.field) from None
            tokens += len(turn.prompt_ids)
            if tokens > most:
                raise RequestError(f"a batch may have {most:,} tokens in all; send a smaller one", "prompt")
            if tokens * echoes > self.most_counted:
                raise RequestError(
                    f"may give {self.most_counted:,} tokens and alternatives in all; ask for fewer", "echo"
                )
            yield turn

    def _without_images(self, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
        """The chat request, and the URLs that were taken out of it."""
        messages, urls = take_images(request.chat["messages"])
        if urls and self._vision is None:
            raise RequestError("this server takes no images; it was started without --vision", next(iter(urls)))
        if len(urls) > (most := self.settings.vision_max_images):
            raise RequestError(f"there are {len(urls)} images, and the limit is {most}", "messages")
        return request.chat | {"messages": messages}, urls
