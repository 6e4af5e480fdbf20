"""`mw.Model`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar, overload

from maskwright.chat import ChatFormat
from maskwright.chat.template import load_tokenizer, read_template
from maskwright.errors import MaskwrightError
from maskwright.extras import needs_extra
from maskwright.frontends.mistakes import Mistake, likely_mistakes
from maskwright.grammar import Grammar
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.model.forms import Form, form_of
from maskwright.model.options import BACKENDS, PRECISIONS, Options, Prompt, check, check_prompt
from maskwright.model.stream import Stream
from maskwright.vocabulary import Vocabulary

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from typing_extensions import Unpack

    from maskwright.model.replies import Reply

logger = logging.getLogger(__name__)

Value = TypeVar("Value")

PARALLEL = 8
PROMPT_CACHE_BYTES = 1 << 30


class Model:
    """A local model whose replies have a given form. It may be called from several threads, which then share batches.

    The `spec` of a call is a Python type, which gives an instance; a JSON Schema, which gives parsed JSON; a `Grammar`,
    which gives text; or None, which gives free text. docs/model.md has the options."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        vocabulary: Vocabulary | None = None,
        chat_template: str | os.PathLike[str] | None = None,
        parallel: int = PARALLEL,
        drafts: bool = True,
        prompt_cache_bytes: int = PROMPT_CACHE_BYTES,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        """`model` and `tokenizer` are transformers' own. `parallel` replies are decoded in one batch."""
        with needs_extra("model"):
            from maskwright.decoding.checkpoint import context_of
            from maskwright.decoding.decoder import Decoder
            from maskwright.model.prompts import Prompter
        if isinstance(model, str | os.PathLike):
            raise TypeError("Model takes a loaded model; use Model.from_pretrained for a folder or a hub id")
        if not (hasattr(model, "generation_config") and hasattr(tokenizer, "apply_chat_template")):
            given = f"{type(model).__name__} and {type(tokenizer).__name__}"
            raise TypeError(f"Model takes what AutoModelForCausalLM and AutoTokenizer load, not {given}")
        _check_count("parallel", parallel, 1)
        _check_count("prompt_cache_bytes", prompt_cache_bytes, 0)
        self._reported: set[Mistake] = set()
        template = None if chat_template is None else read_template(chat_template)
        self.model, self.tokenizer, self._limits = model, tokenizer, limits
        self.vocabulary = vocabulary or Vocabulary.from_tokenizer(
            tokenizer,
            config=model.config,
            generation_config=model.generation_config,
            chat_template=template,
            limits=limits,
        )
        chat = ChatFormat(tokenizer, self.vocabulary, chat_template=template, limits=limits)
        self._prompter = Prompter(chat, context_of(model.config))
        self._decoder = Decoder(model, self.vocabulary, parallel, drafts=drafts, prompt_cache_bytes=prompt_cache_bytes)

    @classmethod
    def from_pretrained(
        cls,
        folder_or_hub_id: str | os.PathLike[str],
        *,
        backend: str = "auto",
        precision: str = "auto",
        chat_template: str | os.PathLike[str] | None = None,
        parallel: int = PARALLEL,
        drafts: bool = True,
        prompt_cache_bytes: int = PROMPT_CACHE_BYTES,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Model:
        """`backend` is auto, cpu, cuda or metal. `precision` is auto, checkpoint, float32, float16 or bfloat16."""
        with needs_extra("model"):
            from maskwright.decoding.checkpoint import Checkpoint
            from maskwright.model.progress import loading
        _check_choice("backend", backend, BACKENDS)
        _check_choice("precision", precision, PRECISIONS)
        template = None if chat_template is None else read_template(chat_template)
        vocabulary = Vocabulary.from_pretrained(folder_or_hub_id, chat_template=template, limits=limits)
        checkpoint = Checkpoint(os.path.expanduser(folder_or_hub_id), backend, precision)
        tokenizer = load_tokenizer(folder_or_hub_id)
        with loading():
            model = checkpoint.load()
        return cls(
            model,
            tokenizer,
            vocabulary=vocabulary,
            chat_template=template,
            parallel=parallel,
            drafts=drafts,
            prompt_cache_bytes=prompt_cache_bytes,
            limits=limits,
        )

    @overload
    def __call__(self, prompt: Prompt, spec: type[Value] | TypeAdapter[Value], **options: Unpack[Options]) -> Value: ...
    @overload
    def __call__(self, prompt: Prompt, spec: Grammar | None = None, **options: Unpack[Options]) -> str: ...
    @overload
    def __call__(self, prompt: Prompt, spec: object, **options: Unpack[Options]) -> Any: ...
    def __call__(self, prompt: Prompt, spec: object = None, **options: Unpack[Options]) -> Any:
        """One reply. One that the type's own validators refuse raises `ReplyError`."""
        return self.stream(prompt, spec, **options).result()

    @overload
    def stream(
        self, prompt: Prompt, spec: type[Value] | TypeAdapter[Value], **options: Unpack[Options]
    ) -> Stream[Value]: ...
    @overload
    def stream(self, prompt: Prompt, spec: Grammar | None = None, **options: Unpack[Options]) -> Stream[str]: ...
    @overload
    def stream(self, prompt: Prompt, spec: object, **options: Unpack[Options]) -> Stream[Any]: ...
    def stream(self, prompt: Prompt, spec: object = None, **options: Unpack[Options]) -> Stream[Any]:
        """The reply's text in pieces, and then its `result()`. A bad prompt or spec raises at once."""
        from maskwright.model.replies import Reply, pieces

        check_prompt(prompt)  # Before the spec, in case the two are swapped.
        form = self._form(spec, options)
        sequence = self._prompter.sequence(prompt, form, options)
        reply = Reply(sequence)
        return Stream(pieces(self._decoder, sequence, reply), lambda: self._value(reply, form))

    @overload
    def batch(
        self,
        prompts: Iterable[Prompt],
        spec: type[Value] | TypeAdapter[Value],
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Value | MaskwrightError]: ...
    @overload
    def batch(
        self,
        prompts: Iterable[Prompt],
        spec: Grammar | None = None,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[str | MaskwrightError]: ...
    @overload
    def batch(
        self, prompts: Iterable[Prompt], spec: object, *, progress: bool | None = None, **options: Unpack[Options]
    ) -> list[Any]: ...
    def batch(
        self,
        prompts: Iterable[Prompt],
        spec: object = None,
        *,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> list[Any]:
        """A result for each prompt, in their order. An item that fails has its error in place of a result.

        `progress` shows a bar on standard error. None shows it if that is a terminal."""
        from maskwright.model.progress import progress_bar
        from maskwright.model.replies import finished

        if isinstance(prompts, str | Mapping):
            raise TypeError("batch takes a list of prompts; call the model itself for one")
        form, prompts = self._form(spec, options), list(prompts)
        results: list[Any] = [None] * len(prompts)
        replies = finished(self._decoder, prompts, lambda prompt: self._prompter.sequence(prompt, form, options))
        with closing(replies), progress_bar(len(prompts), is_shown=progress) as bar:
            for index, reply in replies:
                try:
                    results[index] = reply if isinstance(reply, MaskwrightError) else self._value(reply, form)
                except MaskwrightError as error:
                    results[index] = error
                bar.update()
        return results

    def _form(self, spec: object, options: Options) -> Form:
        check(options)
        if isinstance(spec, dict | str):
            for mistake in likely_mistakes("json_schema", spec, dict(options)):
                if mistake not in self._reported:
                    self._reported.add(mistake)
                    logger.warning("%s: %s", *mistake)
        return form_of(spec, options, self._limits)

    def _value(self, reply: Reply, form: Form) -> Any:
        value = reply.value(form, self.vocabulary)
        if reply.was_steered:
            logger.warning("a reply was shortened to finish within max_tokens=%d", reply.job.max_tokens)
        elif form.grammar is None and reply.drawn[-1].end == "length":
            logger.warning("a reply was cut off at max_tokens=%d", reply.job.max_tokens)
        return value


def _check_count(name: str, value: object, least: int) -> None:
    if type(value) is not int or value < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
