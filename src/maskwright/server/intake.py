"""From the bytes of a request to what decoding needs. This runs in a worker process, and imports no torch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from maskwright.chat import ChatFormat, Turn
from maskwright.errors import ContextError, MaskwrightError, RequestError
from maskwright.grammar import Relaxed
from maskwright.server.bodies import parse_body
from maskwright.server.faults import Fault
from maskwright.server.images import take_images
from maskwright.server.protocols import ROUTES, Protocol
from maskwright.server.protocols.protocol import Recall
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
        self._recall, self._recalled_bytes = recall, 0

    def take(self, route: str, data: bytes) -> Prepared | bytes:
        """A route that generates nothing gives its answer."""
        prepared = Prepared(ROUTES[route](parse_body(data, self.context), self.recall))
        request = prepared.protocol.request
        try:
            with in_own_words(request):
                self._prepare(request, prepared)
        except Fault as fault:
            prepared = Prepared(prepared.protocol, fault=fault)
        names = {name: own for name, own in request.names.items() if "[" not in name}
        left_out = request.left_out[:MOST_REPORTED]
        prepared.protocol.request = replace(request, chat={}, prompts=(), names=names, left_out=left_out)
        return prepared

    def recall(self, key: str) -> bytes | None:
        """A few bytes can refer to a large item, again and again."""
        stored = self._recall(key)
        self._recalled_bytes += len(stored or b"")
        if self._recalled_bytes > self.settings.max_body_bytes:
            raise Fault(413, f"the body refers to more than {self.settings.max_body_bytes:,} stored bytes")
        return stored

    def _prepare(self, request: Request, prepared: Prepared) -> None:
        check_model(self.settings, request.model)
        room = self.settings.parallel + self.settings.queue
        if request.reply_count > room:
            raise Fault(400, f"this server has room for {room} replies at a time", "n")
        batch_tokens = 0
        for prompt in request.prompts:
            turn = self.chat.prepare_completion(request.chat | {"prompt": prompt}, context=self.context)
            prepared.turns.append(turn)
            batch_tokens += len(turn.prompt_ids)
            if batch_tokens > (most := max(_MOST_IN_BATCH, self.context)):
                raise RequestError(f"a batch may have {most:,} tokens in all; send a smaller one", "prompt")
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

    def _without_images(self, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
        """The chat request, and the URLs that were taken out of it."""
        messages, urls = take_images(request.chat["messages"])
        if urls and self._vision is None:
            raise RequestError("this server takes no images; it was started without --vision", next(iter(urls)))
        if len(urls) > (most := self.settings.vision_max_images):
            raise RequestError(f"there are {len(urls)} images, and the limit is {most}", "messages")
        return request.chat | {"messages": messages}, urls
