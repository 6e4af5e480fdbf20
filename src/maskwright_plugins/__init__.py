"""The entry points that vLLM and SGLang run in each of their processes, whether maskwright is wanted or not.

They lie outside the package, so that a host which does not switch it on imports none of it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

NAME = "maskwright"

_CHOSEN_IN_SGLANG = "MASKWRIGHT_SGLANG_CHOSEN"
"""Only SGLang's first process reads the command line. Its HTTP workers inherit this."""


def vllm() -> None:
    switch = os.environ.get("MASKWRIGHT_VLLM", "").strip().lower()
    if switch in ("1", "true", "yes", "on"):
        from maskwright.integrations.vllm import switch_on

        switch_on()
    elif switch not in ("", "0", "false", "no", "off"):
        raise ValueError(f"MASKWRIGHT_VLLM must be 1 or 0, not {switch!r}")


def sglang() -> None:
    from sglang.srt.arg_groups.resolution_hooks import register_resolution_hook
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import add_grammar_backend_choices

    register_resolution_hook("handle_grammar_backend")(_notice_choice)
    register_grammar_backend(NAME, _create_sglang_backend)
    if os.environ.get(_CHOSEN_IN_SGLANG):
        _switch_on_sglang()
    # SGLang only logs a plug-in's errors. The name comes last, so that after one it cannot be chosen.
    add_grammar_backend_choices([NAME])


def _notice_choice(server_args: Any, resolve: Callable[[Any], None]) -> None:
    resolve(server_args)
    if server_args.grammar_backend == NAME:
        os.environ[_CHOSEN_IN_SGLANG] = "1"
        _switch_on_sglang()


def _switch_on_sglang() -> None:
    from maskwright.integrations.sglang import switch_on

    switch_on()


def _create_sglang_backend(*arguments: Any) -> Any:
    from maskwright.integrations.sglang import create_backend

    return create_backend(*arguments)
