"""What a server is started with. This module imports nothing heavy."""

from __future__ import annotations

from dataclasses import dataclass

from maskwright.limits import DEFAULT_LIMITS


@dataclass(frozen=True)
class Settings:
    """One field for each option of `maskwright serve`, whose help describes them."""

    model: str
    name: str | None = None
    host: str = "127.0.0.1"
    port: int = 8080
    api_key: str | None = None
    cors_origins: tuple[str, ...] = ()

    backend: str = "auto"
    precision: str = "auto"
    context: int | None = None
    parallel: int = 1
    drafts: bool = True
    prompt_cache_bytes: int = 1 << 30
    tensor_parallel: int = 1
    rank_masks: str = "send"

    chat_template: str | None = None
    tool_style: str | None = None
    thinking: bool | None = None
    grammar_budget: bool = False
    show_schema: bool = False
    text_ids: tuple[int, ...] = ()

    vision: bool = False
    vision_max_images: int = 4
    vision_image_tokens: int = 16384

    queue: int = 64
    max_body_bytes: int = 32 << 20
    cache_bytes: int = DEFAULT_LIMITS.cache_bytes
    store_bytes: int = 256 << 20
    store_seconds: int = 3600
    compile_workers: int = 2
    compile_seconds: int = 30
    client_seconds: int = 60
    drain_seconds: int = 60

    @property
    def served_name(self) -> str:
        return self.name or self.model
