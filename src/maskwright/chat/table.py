"""The one table of request fields. On each route a field is honoured, or is a harmless hint, or is refused.

`ChatFormat` and the server both read a request through `screen`, and a test holds docs/fields.md to the table.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from maskwright.errors import RequestError

Route = Literal["chat", "completions", "responses", "messages"]

EVERY_ROUTE: tuple[Route, ...] = ("chat", "completions", "responses", "messages")
_CONVERSATIONS: tuple[Route, ...] = ("chat", "responses", "messages")
_CHOICES: tuple[Route, ...] = ("chat", "completions")


@dataclass(frozen=True)
class Row:
    routes: tuple[Route, ...] = ()
    """Where the field is honoured."""
    is_hint: bool = False
    """Whether it is accepted on the other routes, to no effect. If not, it is refused there."""
    idle: tuple[Any, ...] = ()
    """The values at which it asks for nothing, and counts as absent on every route. Null is always one."""
    same_as: str = ""
    """The field of which it is another spelling."""
    binds: Callable[[Any], bool] | None = None
    """Whether a value asks for a grammar. Only `ChatFormat` makes one, so it may not leave that field to its caller."""
    by_chat: bool = False
    """Whether `ChatFormat` reads it, so that the server passes it on as it is."""
    advice: str = "leave it out"


TABLE: dict[str, Row] = {}
"""A name with a dot is a field of the object that is named before the dot."""

HOSTED = ("web_search_options", "mcp_servers")
"""The hints that offer hosted tools. A reply says that they were left out."""


def _add(names: str, row: Row) -> None:
    TABLE.update(dict.fromkeys(names.split(), row))


def _honour(names: str, routes: tuple[Route, ...] = EVERY_ROUTE, **facts: Any) -> None:
    _add(names, Row(routes, **facts))


def _pass_on(names: str, routes: tuple[Route, ...] = EVERY_ROUTE, **facts: Any) -> None:
    _add(names, Row(routes, by_chat=True, **facts))


def _spell(names: str, same_as: str, **facts: Any) -> None:
    _add(names, replace(TABLE[same_as], same_as=same_as, **facts))


def _hint(names: str) -> None:
    _add(names, Row(is_hint=True))


def _refuse(names: str, *idle: Any, **facts: Any) -> None:
    _add(names, Row(idle=idle, **facts))


def _always(value: Any) -> bool:
    return True


def _is_format(value: Any) -> bool:
    """The names of these fields are common words, which an engine may have for something else."""
    if isinstance(value, Mapping):
        return bool(value) and value.get("type") != "text"
    return isinstance(value, str) and value == "json"


def _has_format(value: Any) -> bool:
    return isinstance(value, Mapping) and _is_format(value.get("format"))


def _chooses_tools(value: Any) -> bool:
    return bool(value != "none")


def _wraps_constraint(value: Any) -> bool:
    return isinstance(value, Mapping) and any(_binds(name, part) for name, part in value.items())


# The prompt.
_honour("model stream stream_options")
_honour("stream_options.include_usage stream_options.continuous_usage_stats", _CHOICES, is_hint=True)
_honour("messages", ("chat", "messages"))
_honour("prompt", ("completions",))
_honour("input instructions previous_response_id", ("responses",))
_honour("store include", ("responses",), is_hint=True)
_honour("system", ("messages",))
_pass_on("continue_final_message", ("chat",), idle=(False,))
_pass_on("add_generation_prompt", ("chat",), idle=(True,))
_pass_on("add_special_tokens", ("completions",), is_hint=True)
_pass_on("chat_template_kwargs", _CONVERSATIONS, is_hint=True)
_pass_on("show_schema")

# Tools.
_honour("tools", _CONVERSATIONS, idle=([],))
_honour("tool_choice", _CONVERSATIONS, binds=_chooses_tools, idle=("auto",))
_honour("parallel_tool_calls", ("chat", "responses"), idle=(True,))
_pass_on("max_tool_calls", _CONVERSATIONS)

# The constraint.
_pass_on("response_format structured_outputs json_schema regex structural_tag", binds=_always)
_pass_on("guided_json guided_regex guided_choice guided_grammar", binds=_always)
_pass_on("grammar ebnf", binds=_always, idle=("",))
_pass_on("key_order on_unsupported whitespace_pattern")
_spell("guided_whitespace_pattern", "whitespace_pattern")
_honour("structured_outputs.json structured_outputs.json_object structured_outputs.regex structured_outputs.choice")
_honour("structured_outputs.grammar structured_outputs.structural_tag structured_outputs.whitespace_pattern")
_honour("structured_outputs.disable_any_whitespace structured_outputs.disable_additional_properties")
_honour("text", ("responses",), binds=_has_format)
_honour("text.format", ("responses",))
_honour("output_config", ("messages",), binds=_has_format)
_honour("output_config.format output_format", ("messages",), binds=_is_format)

# Thinking.
_honour("reasoning_effort", ("chat",))
_pass_on("reasoning thinking", _CONVERSATIONS)
_honour("reasoning.effort reasoning.enabled thinking.type", _CONVERSATIONS)
_honour("thinking.budget_tokens", _CONVERSATIONS, idle=(-1,))
_honour("output_config.effort", ("messages",))
_pass_on("thinking_budget", _CONVERSATIONS)
_spell("thinking_token_budget", "thinking_budget")
_spell("thinking_budget_tokens reasoning_budget_tokens", "thinking_budget", idle=(-1,))

# Where a reply ends.
_honour("max_tokens max_completion_tokens grammar_budget stop")
_spell("max_output_tokens max_new_tokens", "max_tokens")
_spell("n_predict", "max_tokens", idle=(-1, -2))
_honour("stop_sequences", ("messages",))
_honour("min_tokens", idle=(0,))
_honour("stop_token_ids", idle=([],))
_honour("ignore_eos include_stop_str_in_output", idle=(False,))
_spell("no_stop_trim", "include_stop_str_in_output")

# Sampling.
_honour("temperature top_p top_k min_p presence_penalty frequency_penalty repetition_penalty")
_spell("repeat_penalty", "repetition_penalty")
_honour("seed", idle=(-1,))
_honour("n", _CHOICES, idle=(1,))
_spell("n_cmpl", "n")
_honour("logit_bias", idle=({}, []))
_honour("drafts cache_salt")
_spell("extra_key", "cache_salt")

# What a reply reports.
_honour("logprobs", _CHOICES)
_honour("echo", ("completions",), idle=(False,))
_honour("top_logprobs", ("chat", "responses"))
_pass_on("skip_special_tokens")

# Hints: accounts and routing; caches; the history's length; a hosted model's manner; another server's machinery.
_hint("user metadata client_metadata safety_identifier service_tier speed inference_geo access_programs")
_hint("billing_policy user_profile_id workspace_id betas anthropic_beta anthropic_version storage_routing")
_hint("fallbacks fallback_credit_token server_timeout_minutes background_options resumption diagnostics")
_hint("priority request_id rid session_id custom_labels id_slot usage")
_hint("cache_control prompt_cache_key prompt_cache_options prompt_cache_retention cache_prompt n_cache_reuse")
_hint("truncation context_management truncation_side n_keep image")
_hint("prediction verbosity personality text.verbosity output_config.task_budget thinking.display")
_hint("thinking.block_binding reasoning.summary reasoning.generate_summary reasoning.context reasoning.mode")
_hint("reasoning.experimental include_reasoning separate_reasoning stream_reasoning reasoning_format")
_hint("guided_decoding_backend structured_outputs.disable_fallback structured_outputs._backend")
_hint("structured_outputs._backend_was_auto spaces_between_special_tokens stream_interval sse_ping_interval")
_hint("stream_options.include_obfuscation timings_per_token return_progress")
_hint("return_cached_tokens_details return_spec_tokens_details reasoning_control")
_hint("mm_payload kv_transfer_params ec_transfer_params stream_options.include_internal_content")
_hint("sampling_logprobs_mode return_flat_raw_top_logprobs_b64 return_flat_raw_sampling_mask_b64")
_hint("routed_experts_prompt_start routed_experts_start_len")
_hint("repeat_last_n samplers min_keep mirostat_tau mirostat_eta dynatemp_exponent xtc_threshold")
_hint("dry_base dry_allowed_length dry_penalty_last_n dry_sequence_breakers")
_hint(" ".join(HOSTED))

# Refused, since they ask for a grammar in a form that is not read.
_refuse("functions", [], binds=bool, advice="use tools")
_refuse("function_call", binds=bool, advice="use tool_choice")
_refuse("grammar_lazy grammar_triggers", False, [], binds=bool, advice="use a structural tag with triggers")
_refuse("format", binds=_is_format, advice="use response_format")
_refuse("extra_body sampling_params nvext", {}, binds=_wraps_constraint, advice="put its fields in the request itself")

# Refused by the server, which has no such input, state, sampler or report.
_refuse("allowed_token_ids bad_words stop_regex preserved_tokens", [], advice="use a regex or a grammar")
_refuse("generation_prompt task previous_input_messages", "", [])
_refuse("parse_tool_calls parse_special", True)
_refuse("chat_template", advice="give the template when the model is loaded")
_refuse("documents", [], advice="put them in chat_template_kwargs.documents")
_refuse("truncate_prompt_tokens", advice="shorten the prompt")
_refuse("input_ids prompt_embeds", advice="send token ids as the prompt of a completion")
_refuse("suffix", "", advice="write the model's own fill-in markers into the prompt")
_refuse("modalities", ["text"], advice="replies are text")
_refuse("audio", advice="replies are text")
_refuse("conversation", advice="use previous_response_id, or send the whole conversation in input")
_refuse("thread", advice="send the whole conversation (pass thread=False to the tool runner)")
_refuse("compaction container moderation")
_refuse("background use_beam_search watermarking", False)
_refuse("best_of length_penalty typical_p", 1)
_refuse("mirostat dynatemp_range dry_multiplier xtc_probability n_indent t_max_predict_ms", 0)
_refuse("top_n_sigma", -1)
_refuse("lora lora_path custom_logit_processor custom_params vllm_xargs session_params", [], {})
_refuse("repetition_detection watermark response_fields", [], {})
_refuse("mm_processor_kwargs media_io_kwargs images_config video_config doc_split_options", {})
_refuse("max_dynamic_patch min_dynamic_patch")
_refuse("n_probs", 0, advice="use logprobs")
_refuse("prompt_logprobs logprob_token_ids", advice="use logprobs, with echo for those of a completion's prompt")
_refuse("return_tokens return_token_ids return_tokens_as_token_ids return_prompt_token_ids return_token_offsets", False)
_refuse("return_input_ids_in_sglext return_output_ids_in_sglext return_prompt_text with_pieces", False)
_refuse("return_hidden_states return_routed_experts return_weight_versions return_meta_info return_mm_kwargs", False)
_refuse("return_sampling_mask return_flat_raw_sampling_mask return_flat_raw_output_top_logprobs", False)
_refuse("post_sampling_probs enable_response_messages use_audio_in_video", False)

_OBJECTS = frozenset(name.partition(".")[0] for name in TABLE if "." in name)


class Screened(NamedTuple):
    fields: dict[str, Any]
    """Those that are honoured and ask for something, each in its main spelling."""
    names: dict[str, str]
    """The request's own spelling, where that is another."""


def screen(request: Mapping[str, Any], route: Route, *, decodes: bool = True) -> Screened:
    """Refuses what the table refuses, and what it does not list, since that may have been meant to change the reply.

    Unless the reader `decodes`, a field that does not bind is its caller's to decide, and is passed over."""
    screened = Screened({}, {})
    for name, value in request.items():
        is_ours = decodes or _binds(name, value)
        if not _is_honoured(name, value, route, may_refuse=is_ours):
            continue
        if name in _OBJECTS and isinstance(value, dict):
            value = {
                key: part
                for key, part in value.items()
                if _is_honoured(f"{name}.{key}", part, route, may_refuse=is_ours)
            }
        elif name in _OBJECTS and not is_ours:
            continue
        main = TABLE[name].same_as or name
        is_repeated = main in screened.fields
        if is_repeated and (decodes or TABLE[name].by_chat) and screened.fields[main] != value:
            raise RequestError(f"conflicts with {screened.names.get(main, main)}; send only one", name)
        if main == name:
            screened.fields[main] = value
            screened.names.pop(main, None)
        elif not is_repeated:
            screened.fields[main], screened.names[main] = value, name
    return screened


def _binds(name: str, value: Any) -> bool:
    if name not in TABLE:
        return str(name).startswith("guided_") and bool(value)
    row = TABLE[name]
    return row.binds is not None and not _is_idle(value, row) and row.binds(value)


def _is_idle(value: Any, row: Row) -> bool:
    """An engine's request may hold arrays, whose comparisons have no one answer."""
    return value is None or (isinstance(value, int | float | str | list | dict) and value in row.idle)


def _is_honoured(name: str, value: Any, route: Route, *, may_refuse: bool) -> bool:
    row = TABLE.get(name, Row())
    if _is_idle(value, row):
        return False
    if route in row.routes:
        return True
    if row.is_hint or not may_refuse:
        return False
    if row.routes:
        raise RequestError(f"is not supported here; it is a field of {' and '.join(row.routes)} requests", name)
    raise RequestError(f"is not supported; {row.advice}", name)
