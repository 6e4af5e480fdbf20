"""A model's chat conventions: its template, its tool style and its thinking markers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from maskwright.chat import fields
from maskwright.chat.constraints import Constraint, read_constraint
from maskwright.chat.detection import find_styles
from maskwright.chat.dialect import Dialect
from maskwright.chat.encoder import PromptEncoder
from maskwright.chat.inline_tools import inline_tools
from maskwright.chat.messages import count_images, read_messages, read_prefill
from maskwright.chat.plan import Plan, Planner
from maskwright.chat.showing import instruction, with_instruction
from maskwright.chat.styles import GENERIC, ThinkingStyle, ToolStyle, find_tool_style
from maskwright.chat.template import Template, load_tokenizer, read_template
from maskwright.chat.thinking import Block, block_after, read_template_options, read_thinking_budget
from maskwright.chat.tools import NO_TOOLS, Tools, read_tools
from maskwright.chat.turn import Turn
from maskwright.errors import ContextError, RequestError, VocabularyError
from maskwright.frontends.structural_tag.markers import spell
from maskwright.grammar import Matcher, Relaxed
from maskwright.limits import DEFAULT_LIMITS, Limits
from maskwright.vocabulary import Vocabulary


class _Conversation(NamedTuple):
    """What a chat request's prompt is, and what its reply is asked for."""

    prompt: str
    prompt_ids: list[int]
    image_count: int
    tools: Tools
    constraint: Constraint | None
    may_think: bool
    prefill: str | None
    """The start of the assistant's message, which ends the prompt."""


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

    @property
    def has_template(self) -> bool:
        """Without one, it prepares only completions."""
        return bool(self._template.source)

    @property
    def chat_template(self) -> str:
        """The text of the template in use. It is empty if there is none."""
        return self._template.source

    def prepare(self, request: Mapping[str, Any], *, context: int | None = None) -> Turn:
        """The turn for an OpenAI chat request. A bad one raises `RequestError`, with the field.

        A field that asks for a grammar is enforced or refused. The fields that it does not read are its caller's.
        Image parts (`image_url`, `input_image`, `image`) go to the template as `{"type": "image"}`; their data is not
        read.

        A prompt of more than `context` tokens raises `ContextError`, before any grammar is compiled.
        """
        with fields.reading(request, "chat") as given:
            budget, options = read_thinking_budget(given), _read_reply_options(given)
            read = self._read(given, context)
            if read.prefill is not None:
                plan, lead_ids = self._plan_rest(read, read.prefill)
            elif "add_generation_prompt" in given:
                raise RequestError("must be true, unless continue_final_message is", "add_generation_prompt")
            else:
                plan, lead_ids = self._plan_message(read, budget), []
            return Turn(
                read.prompt_ids,
                plan,
                self._dialect,
                image_count=read.image_count,
                thinking_budget=budget,
                relaxed=_relaxed_in_answer(plan, read.constraint),
                lead_ids=lead_ids,
                continues_text=bool(read.prefill),
                **options,
            )

    def prompt_ids(self, request: Mapping[str, Any], *, context: int | None = None) -> list[int]:
        """Those of `prepare`'s turn, or of `prepare_completion`'s if there are no `messages`. Nothing is compiled."""
        is_completion = isinstance(request, Mapping) and request.get("messages") is None
        with fields.reading(request, "completions" if is_completion else "chat") as given:
            return self._read_prompt(given, context) if is_completion else self._read(given, context).prompt_ids

    def prepare_completion(self, request: Mapping[str, Any], *, context: int | None = None) -> Turn:
        """The turn for a text completion: no template, tools or thinking. The whole reply is content.

        `prompt` is one text, in which control tokens count, or one list of ids."""
        with fields.reading(request, "completions") as given:
            if not (prompt_ids := self._read_prompt(given, context)):
                raise RequestError("must not be empty", "prompt")
            constraint = read_constraint(given)
            plan = self._planner.plan(NO_TOOLS, constraint, Block.NONE, continues_text=True)
            relaxed = _relaxed_in_answer(plan, constraint)
            return Turn(prompt_ids, plan, self._dialect, relaxed=relaxed, **_read_reply_options(given))

    def attach(self, turn: Turn) -> Turn:
        """Makes an unpickled turn usable again, and returns it. It must come from a `ChatFormat` of the same model
        and options. A grammar that this one has already seen is reused, not rebuilt."""
        turn._plan, turn._dialect = self._planner.adopt(turn.grammar_key, turn._unpacked), self._dialect
        return turn

    def _read_prompt(self, request: Mapping[str, Any], context: int | None) -> list[int]:
        if fields.optional(request, "show_schema", bool):
            raise RequestError("a completion's prompt is used as it is; write the schema into it", "show_schema")
        prompt = fields.required(request, "prompt", (str, list))
        if isinstance(prompt, str):
            is_framed = fields.optional(request, "add_special_tokens", bool) is not False
            prompt = self._encoder.encode_completion(prompt, context, add_special_tokens=is_framed)
        if context is not None and len(prompt) > context:
            raise ContextError.of(len(prompt), context, "prompt")
        if not all(type(token) is int and 0 <= token < self.vocabulary.size for token in prompt):
            raise RequestError(f"must be one text, or ids from 0 to {self.vocabulary.size - 1}", "prompt")
        return list(prompt)

    def _read(self, request: Mapping[str, Any], context: int | None) -> _Conversation:
        messages = read_messages(request, self.tool_style, self.thinking_style)
        prefill = read_prefill(request, messages)
        tools, constraint = read_tools(request), read_constraint(request)
        options = read_template_options(request, self.thinking)
        asked = fields.optional(request, "show_schema", bool)
        is_shown = (self.show_schema if asked is None else asked) and tools.mode != "required"
        if is_shown and constraint and constraint.kind == "json":
            messages = with_instruction(messages, instruction(constraint.spec, constraint.description))

        messages, definitions, options = map(self._encoder.protect, (messages, tools.definitions, options))
        messages = list(map(self._encoder.protect_calls, messages))
        if self._inlines_tools:
            with_history = self.tool_style == GENERIC or not self._template.shows_calls
            messages, definitions = inline_tools(messages, definitions, self.tool_style, with_history=with_history), []
        opens_reply = fields.optional(request, "add_generation_prompt", bool) is not False
        try:
            if prefill is None:
                prompt = self._template.render(messages, definitions, options, prompt=opens_reply)
            else:
                prompt = self._template.render_open(messages, definitions, options)
        except RequestError as error:  # A template's complaint may quote the request.
            raise RequestError(self._encoder.reveal(error.reason), error.field) from None
        prompt_ids, may_think = self._encoder.encode(prompt, context), options.get("enable_thinking") is not False
        return _Conversation(prompt, prompt_ids, count_images(messages), tools, constraint, may_think, prefill)

    def _plan_message(self, read: _Conversation, thinking_budget: int | None) -> Plan:
        block = block_after(read.prompt, self.thinking_style)
        if block is Block.OPTIONAL and not read.may_think and (read.tools.offered or read.constraint):
            block = Block.EMPTY if self.thinking_style and self.thinking_style.empty else Block.NONE
        begin = spell(self.tool_style.answer.begin).strip()
        in_answer = bool(begin) and read.prompt.rstrip().endswith(begin)
        block = Block.NONE if in_answer else block
        return self._planner.plan(
            read.tools, read.constraint, block, thinking_budget=thinking_budget, in_answer=in_answer
        )

    def _plan_rest(self, read: _Conversation, prefill: str) -> tuple[Plan, list[int]]:
        """The plan for the rest of a message, and the tokens of a prefill that has begun the constrained answer."""
        constraint, in_answer = read.constraint, bool(spell(self.tool_style.answer.begin).strip())
        if constraint and prefill and read.tools.mode != "required":
            plan = self._planner.plan(NO_TOOLS, constraint, Block.NONE, in_answer=in_answer)
            lead_ids = self._encoder.encode(self._encoder.protect(prefill))
            with fields.blaming(constraint.source):
                has_begun = plan.grammar and all(map(Matcher(plan.grammar, self.vocabulary).accept, lead_ids))
            if has_begun:
                return plan, lead_ids
            if constraint.kind == "json" and prefill.lstrip().startswith(("{", "[")):
                reason = "no valid answer begins with the JSON in the last message; mend it, or leave it out"
                raise RequestError(reason, constraint.source)
        return self._planner.plan(read.tools, constraint, Block.NONE, in_answer=in_answer), []


def _relaxed_in_answer(plan: Plan, constraint: Constraint | None) -> tuple[Relaxed, ...]:
    root = fields.pointer(constraint.source) if constraint else ""
    return tuple(replace(each, pointer=root + each.pointer.removeprefix("#")) for each in plan.relaxed_in_answer)


def _read_reply_options(request: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `Turn` that chats and completions share."""
    options: dict[str, Any] = {"hides_controls": bool(fields.optional(request, "skip_special_tokens", bool))}
    if fields.optional(request, "grammar_budget", bool):
        limit = fields.count(request, "max_completion_tokens", least=1)
        options["max_tokens"] = limit or fields.count(request, "max_tokens", least=1)
    return options
