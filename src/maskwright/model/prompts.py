"""From a prompt and a form to a sequence for the decode loop. It can refuse before any weights are loaded."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from maskwright.chat import ChatFormat, Turn
from maskwright.chat.messages import read_messages
from maskwright.chat.showing import with_instruction
from maskwright.chat.thinking import Block, block_after
from maskwright.decoding import jobs
from maskwright.decoding.sampling import Sampling
from maskwright.decoding.sequence import Sequence
from maskwright.errors import ContextError, RequestError
from maskwright.frontends.structural_tag.markers import spell
from maskwright.grammar import Grammar, Matcher
from maskwright.model.forms import Form
from maskwright.model.options import DEFAULT_MAX_TOKENS, Prompt, check_prompt, sampling_of

_LONGEST_MARKER = 32
"""In tokens."""


class Prompter:
    def __init__(self, chat: ChatFormat, context: int) -> None:
        self._chat, self._context = chat, context

    def sequence(self, prompt: Prompt, form: Form, options: Mapping[str, Any], *, explain: bool = False) -> Sequence:
        check_prompt(prompt)
        is_raw = options.get("raw") or not self._chat.has_template
        turn = (self._completion if is_raw else self._conversation)(prompt, form, options.get("system"))
        ids = turn.prompt_ids if is_raw or form.grammar is None else self._up_to_answer(turn.prompt_ids, form.grammar)
        room = self._context - len(ids)
        max_tokens = int(options.get("max_tokens") or min(DEFAULT_MAX_TOKENS, room))
        if not 0 < max_tokens <= room:
            raise ContextError(f"the prompt leaves room for {max(room, 0)} tokens; shorten it, or ask for fewer")
        job = jobs.Job(
            jobs.Prompt(ids),
            max_tokens,
            Sampling(**sampling_of(options)),
            turn=turn if form.grammar is None else None,
            grammar=form.grammar,
            is_budgeted=options.get("grammar_budget", True),
            explain=explain,
        )
        return Sequence(job, self._chat.vocabulary)

    def _completion(self, prompt: Prompt, form: Form, system: str | None) -> Turn:
        if system is not None or not isinstance(prompt, str):
            cause = "a prompt that is raw, or for a model without a chat template, is one text"
            raise RequestError(f"{cause}; put the system message and any others into it")
        text = "\n\n".join(filter(None, [form.instruction, prompt]))
        if not self._chat.prompt_ids({"prompt": text}, context=self._context):
            raise RequestError("the prompt is empty, and the model needs a token to start from")
        return self._chat.prepare_completion({"prompt": text})

    def _conversation(self, prompt: Prompt, form: Form, system: str | None) -> Turn:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else [dict(each) for each in prompt]
        # A bad message is refused now, while it has the caller's own number.
        read_messages({"messages": messages}, self._chat.tool_style, self._chat.thinking_style)
        if system is not None:
            messages.insert(0, {"role": "system", "content": system})
        if form.instruction:
            messages = with_instruction(messages, form.instruction)
        # The grammar holds from the reply's first token, which leaves no place for thinking.
        request = {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
        turn = self._chat.prepare(request, context=self._context)
        if turn.image_count:
            raise RequestError("images are read only by `maskwright serve --vision`; remove them", "messages")
        return turn

    def _up_to_answer(self, ids: list[int], grammar: Grammar) -> list[int]:
        """The prompt and the markup that comes before an answer: the end of an open thought, and a channel's header.
        A grammar that can begin with that markup's control token writes the markup itself."""
        chat, thinking = self._chat, self._chat.thinking_style
        ending = chat.vocabulary.decode(ids[-_LONGEST_MARKER:])
        markup = thinking.end if thinking and block_after(ending, thinking) is Block.OPEN else ""
        header = spell(chat.tool_style.answer.begin)
        if not ending.rstrip().endswith(header.strip()):
            markup += header
        lead: list[int] = chat.tokenizer.encode(markup, add_special_tokens=False) if markup else []
        controls = [token for token in lead if token in chat.vocabulary.control_ids]
        is_its_own = bool(controls) and Matcher(grammar, chat.vocabulary).accept(controls[0])
        return ids if is_its_own else ids + lead
