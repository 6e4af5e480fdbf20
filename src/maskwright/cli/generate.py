"""`maskwright generate`: one reply from a local model, streamed to standard output."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from maskwright.cli.spec import UsageError, add_options, compile_spec
from maskwright.errors import BudgetError, MaskwrightError
from maskwright.extras import needs_extra
from maskwright.vocabulary import TextStream, Vocabulary
from maskwright.vocabulary.pretrained import load_pretrained

DEFAULT_MAX_TOKENS = 1024


def add_parser(subparsers: Any) -> None:
    summary = "have a model write one reply that follows a spec"
    parser = subparsers.add_parser("generate", help=summary, description=f"{summary.capitalize()}.")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a checkpoint's folder or hub id")
    add("prompt", metavar="PROMPT", help="the user's message")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--system", metavar="TEXT", help="a system message")
    form("--raw", action="store_true", help="continue the prompt as it is, without the chat template")
    add(
        "--max-tokens",
        type=_number(int, "a whole number from 1", lambda value: value > 0),
        metavar="N",
        help=f"the reply is complete within N tokens (default: {DEFAULT_MAX_TOKENS}, or the rest of the context)",
    )
    add("--backend", choices=["auto", "cpu", "cuda", "metal"], default="auto", help="the device (default: auto)")
    precisions = ["auto", "checkpoint", "float32", "float16", "bfloat16"]
    add("--precision", choices=precisions, default="auto", help="default: auto, which suits the device")
    add_options(parser)

    add = parser.add_argument_group("sampling (greedy without these)").add_argument
    temperature = _number(float, "0, or from 0.001 to 1000", lambda value: value == 0 or 0.001 <= value <= 1000)
    add("--temperature", type=temperature, metavar="T", help="0 is greedy (default: 1 with --top-p or --top-k)")
    add("--top-p", type=_number(float, "above 0 and at most 1", lambda value: 0 < value <= 1), metavar="P")
    add("--top-k", type=_number(int, "a whole number from 1", lambda value: value > 0), metavar="K")
    add("--seed", type=_number(int, "a whole number from 0", lambda value: 0 <= value < 1 << 63), metavar="N")
    parser.set_defaults(run=run)


def _number(kind: type, rule: str, holds: Callable[[Any], bool]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if holds(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {rule}")

    return parse


def run(arguments: argparse.Namespace) -> int:
    """Whatever can be refused is refused before the weights are read."""
    grammar = compile_spec(arguments)
    vocabulary = Vocabulary.from_pretrained(arguments.model)
    with needs_extra("server"):
        import torch
        import transformers

        from maskwright.decoding.checkpoint import Checkpoint, context_of
        from maskwright.integrations.transformers import GrammarProcessor

    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    checkpoint = Checkpoint(arguments.model, arguments.backend, arguments.precision)
    with _blaming(f"{arguments.model}: its tokenizer cannot be loaded"):
        tokenizer = load_pretrained(arguments.model)
    prompt = _prompt_ids(tokenizer, arguments)
    room = context_of(checkpoint.config) - len(prompt)
    max_tokens = arguments.max_tokens or min(DEFAULT_MAX_TOKENS, room)
    if not 0 < max_tokens <= room:
        raise UsageError(f"the prompt leaves room for {max(room, 0)} tokens; shorten it, or lower --max-tokens")
    try:
        processor = GrammarProcessor(grammar, vocabulary, max_tokens=max_tokens)
    except BudgetError as error:
        raise UsageError(f"no complete reply fits in {max_tokens} tokens; pass --max-tokens {error.needed}") from error
    except ValueError as error:
        raise UsageError(f"{arguments.model}: {error}") from error

    with _blaming(f"{arguments.model}: its weights cannot be loaded"):
        model = checkpoint.load()
    # The checkpoint's own settings may sample, or forbid repeats that the grammar needs.
    model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
        max_new_tokens=max_tokens,
        eos_token_id=list(vocabulary.stop_ids),
        pad_token_id=vocabulary.stop_ids[0],
        **_sampling(arguments),
    )
    if arguments.seed is None:
        torch.seed()
    else:
        torch.manual_seed(arguments.seed)
    input_ids = torch.tensor([prompt], device=model.device)
    output = model.generate(
        input_ids=input_ids,
        attention_mask=torch.ones_like(input_ids),
        logits_processor=[processor],
        streamer=_Printer(vocabulary),
    )
    if output.shape[1] - len(prompt) == max_tokens:
        print(f"maskwright: the reply took all {max_tokens} tokens; --max-tokens allows a longer one", file=sys.stderr)
    return 0


@contextmanager
def _blaming(cause: str) -> Iterator[None]:
    """A checkpoint's files pass through several libraries, whose errors share no base."""
    try:
        yield
    except MaskwrightError:
        raise
    except Exception as error:
        raise UsageError(f"{cause}: {error}") from error


def _prompt_ids(tokenizer: Any, arguments: argparse.Namespace) -> list[int]:
    system = [] if arguments.system is None else [{"role": "system", "content": arguments.system}]
    if system and not tokenizer.chat_template:
        raise UsageError(f"{arguments.model} has no chat template; put the text of --system into the prompt")
    with _blaming("the model's tokenizer or chat template refused the prompt"):
        if arguments.raw or not tokenizer.chat_template:
            ids = tokenizer.encode(arguments.prompt)
        else:
            messages = [*system, {"role": "user", "content": arguments.prompt}]
            # The spec holds from the reply's first token, which leaves no place for thinking.
            ids = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, enable_thinking=False, return_dict=False
            )
    if not ids:
        raise UsageError("the prompt is empty, and the model needs a token to start from")
    return list(ids)


def _sampling(arguments: argparse.Namespace) -> dict[str, Any]:
    temperature, top_p, top_k = arguments.temperature, arguments.top_p, arguments.top_k
    if temperature == 0 or (temperature, top_p, top_k) == (None, None, None):
        return {"do_sample": False}
    return {"do_sample": True, "temperature": temperature or 1.0, "top_p": top_p or 1.0, "top_k": top_k or 0}


class _Printer:
    """A transformers streamer. It writes the reply as UTF-8 with its own line ends, whatever the platform's are."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._stream = TextStream(vocabulary)
        self._past_prompt = False

    def put(self, tokens: Any) -> None:
        if self._past_prompt:
            self._write("".join(map(self._stream.push, tokens.flatten().tolist())))
        self._past_prompt = True

    def end(self) -> None:
        self._write(self._stream.flush() + ("\n" if sys.stdout.isatty() else ""))

    def _write(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
