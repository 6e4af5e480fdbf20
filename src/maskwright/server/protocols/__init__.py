"""Each protocol reads its request body into a `Request`, and spells a `Generation` and its events for its clients."""

from maskwright.server.protocols.chat import ChatCompletions
from maskwright.server.protocols.completions import Completions
from maskwright.server.protocols.messages import Messages
from maskwright.server.protocols.protocol import Protocol
from maskwright.server.protocols.responses import Responses

ROUTES: dict[str, type[Protocol]] = {
    "/v1/chat/completions": ChatCompletions,
    "/v1/completions": Completions,
    "/v1/responses": Responses,
    "/v1/messages": Messages,
}

__all__ = ["ROUTES", "Protocol"]
