"""A model's chat conventions: its template, its tool style and its thinking markers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from maskwright.chat import fields
from maskwright.chat.constraints import read_constraint
from maskwright.chat.detection import find_styles
from maskwright.chat.dialect import Dialect
from maskwright.chat.encoder import PromptEncoder
from maskwright.chat.inline_tools import inline_tools
from maskwright.chat.messages import count_images, read_messages
from maskwright.chat.plan import Planner
from maskwright.chat.showing import instruction, with_instruction
from maskwright.chat.styles import GENERIC, ThinkingStyle, ToolStyle, find_tool_style
from maskwright.chat.template import Template, load_tokenizer, read_template
from maskwright.chat.thinking import Block, block_after, read_template_options, read_thinking_budget
from maskwright.chat.tools import NO_TOOLS, read_tools
from maskwright.chat.turn import Turn
from maskwright.errors import ContextError, RequestError, VocabularyError
from maskwright.frontends.structural_tag.markers import spell
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.vocabulary import Vocabulary


class ChatFormat:
    """Prepares requests for one model. It keeps the grammars it has compiled, and is safe to share between threads."""

    def __init__(
        self,
        tokenizer: Any,
        vocabulary: Vocabulary,
        *,
        chat_template: str | os.PathLike[str] | None = None,
        tool_style: str | ToolStyle | None = None,
        thinking: bool | None = None,
        thinking_style: ThinkingStyle | None = None,
        show_schema: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        """`tokenizer` is a transformers tokenizer. `chat_template` is a template's text or its file, and replaces the
        tokenizer's. `tool_style` and `thinking_style` replace what is detected from the template. `thinking` is the
        default of `chat_template_kwargs.enable_thinking`; None leaves it to the template. `show_schema` is the default
        of the request field of that name.

        An unknown style or a template that cannot be read raises `VocabularyError`."""
        self.tokenizer, self.vocabulary, self.thinking = tokenizer, vocabulary, thinking
        self.show_schema = show_schema
        self._template = Template(tokenizer, chat_template)
        found = find_styles(
            self._template, vocabulary, find_tool_style(tool_style) if tool_style else None, thinking_style
        )
        self.tool_style, self.thinking_style, self.tool_style_origin = found
        self._inlines_tools = self.tool_style == GENERIC or not self._template.shows_tools
        self._dialect = Dialect(vocabulary, self.tool_style, self.thinking_style)
        self._encoder = PromptEncoder(tokenizer, self._dialect)
        self._planner = Planner(self._dialect, limits)

    @classmethod
    def from_pretrained(
        cls,
        folder_or_hub_id: str | os.PathLike[str],
        *,
        chat_template: str | os.PathLike[str] | None = None,
        tool_style: str | ToolStyle | None = None,
        thinking: bool | None = None,
        thinking_style: ThinkingStyle | None = None,
        show_schema: bool = False,
        vocabulary: Vocabulary | None = None,
        text_ids: Iterable[int] = (),
        limits: Limits = DEFAULT_LIMITS,
    ) -> ChatFormat:
        """Reads a checkpoint's tokenizer and template, and its vocabulary unless one is given. `text_ids` are
        added tokens to read as text: replies may hold them, and so may a request's messages."""
        if vocabulary is None:
            text = None if chat_template is None else read_template(chat_template)
            vocabulary = Vocabulary.from_pretrained(
                folder_or_hub_id, chat_template=text, text_ids=text_ids, limits=limits
            )
        elif not vocabulary.control_ids.isdisjoint(text_ids):
            raise VocabularyError("text_ids cannot change a vocabulary that is given; pass them when you make it")
        return cls(
            load_tokenizer(folder_or_hub_id),
            vocabulary,
            chat_template=chat_template,
            tool_style=tool_style,
            thinking=thinking,
            thinking_style=thinking_style,
            show_schema=show_schema,
            limits=limits,
        )

    def prepare(self, request: Mapping[str, Any], *, context: int | None = None) -> Turn:
        """The turn for an OpenAI chat request. A bad one raises `RequestError`, with the field.

        It reads `messages`, `tools`, `tool_choice`, `parallel_tool_calls`, `chat_template_kwargs`, `reasoning_effort`,
        `thinking_budget` (or `thinking_token_budget`), `show_schema`, and the fields of `prepare_completion` but
        `prompt`. Image parts (`image_url`, `input_image`, `image`) go to the template as `{"type": "image"}`; their
        data is not read.

        A prompt of more than `context` tokens raises `ContextError`, before any grammar is compiled.
        """
        with fields.reading(request):
            messages = read_messages(request, self.tool_style, self.thinking_style)
            tools, constraint = read_tools(request), read_constraint(request)
            options = read_template_options(request, self.thinking)
            budget, max_tokens = read_thinking_budget(request), _read_token_budget(request)
            asked = fields.optional(request, "show_schema", bool)
            is_shown = (self.show_schema if asked is None else asked) and tools.mode != "required"
            if is_shown and constraint and constraint.kind == "json":
                messages = with_instruction(messages, instruction(constraint.spec, constraint.description))

            messages, definitions, options = map(self._encoder.protect, (messages, tools.definitions, options))
            messages = list(map(self._encoder.protect_calls, messages))
            if self._inlines_tools:
                with_history = self.tool_style == GENERIC or not self._template.shows_calls
                messages, definitions = (
                    inline_tools(messages, definitions, self.tool_style, with_history=with_history),
                    [],
                )
            try:
                prompt = self._template.render(messages, definitions, options)
            except RequestError as error:  # A template's complaint may quote the request.
                raise RequestError(self._encoder.reveal(error.reason), error.field) from None
            prompt_ids = self._encoder.encode(prompt, context)

            block = block_after(prompt, self.thinking_style)
            if block is Block.OPTIONAL and options.get("enable_thinking") is False and (tools.offered or constraint):
                block = Block.EMPTY if self.thinking_style and self.thinking_style.empty else Block.NONE
            begin = spell(self.tool_style.answer.begin).strip()
            in_answer = bool(begin) and prompt.rstrip().endswith(begin)
            block = Block.NONE if in_answer else block
            plan = self._planner.plan(tools, constraint, block, thinking_budget=budget, in_answer=in_answer)
            return Turn(
                prompt_ids,
                plan,
                self._dialect,
                image_count=count_images(messages),
                max_tokens=max_tokens,
                thinking_budget=budget,
            )

    def prepare_completion(self, request: Mapping[str, Any], *, context: int | None = None) -> Turn:
        """The turn for a text completion: no template, tools or thinking. The whole reply is content.

        It reads `prompt` (one text, in which control tokens count, or one list of ids), `response_format`,
        `structured_outputs`, `guided_*`, `grammar`, `json_schema`, `structural_tag`, `key_order`, `grammar_budget`,
        `max_tokens` and `max_completion_tokens`."""
        with fields.reading(request):
            if fields.optional(request, "show_schema", bool):
                raise RequestError("a completion's prompt is used as it is; write the schema into it", "show_schema")
            prompt = request.get("prompt")
            if isinstance(prompt, str):
                prompt = self._encoder.encode_completion(prompt, context)
            if not (prompt and isinstance(prompt, list)):
                raise RequestError("must be a text or a list of token ids, and not empty", "prompt")
            if context is not None and len(prompt) > context:
                raise ContextError.of(len(prompt), context, "prompt")
            if not all(type(token) is int and 0 <= token < self.vocabulary.size for token in prompt):
                raise RequestError(f"must be one text, or ids from 0 to {self.vocabulary.size - 1}", "prompt")
            plan = self._planner.plan(NO_TOOLS, read_constraint(request), Block.NONE, continues_text=True)
            return Turn(list(prompt), plan, self._dialect, max_tokens=_read_token_budget(request))

    def attach(self, turn: Turn) -> Turn:
        """Makes an unpickled turn usable again, and returns it. It must come from a `ChatFormat` of the same model
        and options. A grammar that this one has already seen is reused, not rebuilt."""
        turn._plan, turn._dialect = self._planner.adopt(turn.grammar_key, turn._unpacked), self._dialect
        return turn


def _read_token_budget(request: Mapping[str, Any]) -> int | None:
    if not fields.optional(request, "grammar_budget", bool):
        return None
    return fields.count(request, "max_completion_tokens", least=1) or fields.count(request, "max_tokens", least=1)
