"""Tiny model families: a template in each tool style, written apart from the styles' data, over a small tokenizer."""

import json
import random
from functools import cache
from typing import NamedTuple

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

import maskwright as mw
from tests.models import allowed_tokens


class Family(NamedTuple):
    calls: str
    """Jinja that writes the list `calls`."""
    markers: str = ""


def _dsml(block, space):
    tag = "｜DSML｜" + space
    calls = (
        "\n\n<TAGBLOCK>\n{% for call in calls %}"
        '<TAGinvoke name="{{ call.function.name }}">\n{% for key, value in call.function.arguments.items() %}'
        '<TAGparameter name="{{ key }}" string="{{ "true" if value is string else "false" }}">'
        "{{ value if value is string else value | tojson }}</TAGparameter>\n{% endfor %}"
        "</TAGinvoke>\n{% endfor %}</TAGBLOCK>"
    )
    return Family(calls.replace("TAG", tag).replace("BLOCK", block), "｜DSML｜")


_EACH = "{% for call in calls %}"
_PAIRS = "{% for key, value in call.function.arguments.items() %}"
_NAME, _ARGUMENTS, _END = "{{ call.function.name }}", "{{ call.function.arguments | tojson }}", "{% endfor %}"

FAMILIES = {
    "deepseek-v4.1": _dsml("calls", " "),
    "deepseek-v4": _dsml("tool_calls", ""),
    "deepseek-v3.2": _dsml("function_calls", ""),
    "xml": Family(
        f"\n{_EACH}<tool_call>\n<function={_NAME}>\n{_PAIRS}"
        "<parameter={{ key }}>\n{{ value | tojson if value is iterable and value is not string else value }}\n"
        f"</parameter>\n{_END}</function>\n</tool_call>\n{_END}",
        "<tool_call> </tool_call>",
    ),
    "hermes": Family(
        f'{_EACH}<tool_call>\n{{"name": "{_NAME}", "arguments": {_ARGUMENTS}}}\n</tool_call>\n{_END}',
        "<tool_call> </tool_call>",
    ),
    "glm": Family(
        f"{_EACH}<tool_call>{_NAME}{_PAIRS}"
        "<arg_key>{{ key }}</arg_key><arg_value>{{ value if value is string else value | tojson }}</arg_value>"
        f"{_END}</tool_call>{_END}",
        "<tool_call> </tool_call> <arg_key> </arg_key> <arg_value> </arg_value>",
    ),
    "llama-3": Family(f'{_EACH}{{"name": "{_NAME}", "parameters": {_ARGUMENTS}}}{_END}', "<|python_tag|>"),
    "mistral": Family(f"{_EACH}[TOOL_CALLS]{_NAME}[ARGS]{_ARGUMENTS}{_END}", "[TOOL_CALLS] [ARGS]"),
    "mistral-small": Family(
        f"{_EACH}[TOOL_CALLS]{_NAME}[CALL_ID]{{{{ call.id }}}}[ARGS]{_ARGUMENTS}{_END}", "[TOOL_CALLS] [CALL_ID] [ARGS]"
    ),
    "mistral-nemo": Family(
        f'[TOOL_CALLS][{_EACH}{{"name": "{_NAME}", "arguments": {_ARGUMENTS}'
        ', "id": "{{ call.id if call.id | length == 9 else raise_exception("ids have 9 characters") }}"}'
        f'{{{{ "" if loop.last else ", " }}}}{_END}]',
        "[TOOL_CALLS]",
    ),
    "kimi-k2": Family(
        f"<|tool_calls_section_begin|>{_EACH}<|tool_call_begin|>functions.{_NAME}:{{{{ loop.index0 }}}}"
        f"<|tool_call_argument_begin|>{_ARGUMENTS}<|tool_call_end|>{_END}<|tool_calls_section_end|>",
        "<|tool_calls_section_begin|> <|tool_calls_section_end|> <|tool_call_begin|> <|tool_call_end|> "
        "<|tool_call_argument_begin|>",
    ),
}

PROMPT_OPENS = "{{ '<think></think>' if enable_thinking is false else '<think>\n' }}"
MODEL_OPENS = "{{ '<think>\n\n</think>\n\n' if enable_thinking is false }}"
PLAIN_TEMPLATE = (
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def template(calls, thinking=""):
    return (
        "{% if tools %}<|turn|>tools\n{{ tools | tojson }}<|end|>{% endif %}"
        "{% for message in messages %}<|turn|>{{ message.role }}\n"
        "{% if message.reasoning_content %}({{ message.reasoning_content }}){% endif %}"
        "{% if message.tool_call_id %}{{ message.tool_call_id }}: {% endif %}"
        "{% if message.content is string %}{{ message.content }}{% else %}"
        "{% for part in message.content %}{{ '<|image|>' if part.type == 'image' else part.text }}{% endfor %}"
        "{% endif %}{% if message.tool_calls %}{% set calls = message.tool_calls %}{{ '' }}"
        + calls
        + "{% endif %}<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{{ '' }}"
        + thinking
        + "{% endif %}"
    )


_CORPUS = [
    *[family.calls for family in FAMILIES.values()],
    '{"path": "a.py", "line": -12, "tags": ["x", "y"], "force": true, "meta": {"k": null}}\n\n',
    "True False None true false null größe 雨 🦉 <think></think> \n</parameter>\n</arg_value>",
]


@cache
def _trained():
    """Trained on whole lines of markup, so that many of its tokens straddle a marker's edge."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=alphabet, max_token_length=7, show_progress=False)
    tokenizer.train_from_iterator(_CORPUS, trainer)
    return tokenizer


def make_chat(chat_template, markers="", stops="", eos_token="<|end|>", **options):
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer.from_str(_trained().to_str())
    names = ["<|end|>", "<|turn|>", "<|image|>", "<|never|>", *markers.split()]
    # A marker that training made into an ordinary token would share its id.
    backend.add_tokens([AddedToken(name, normalized=False) for name in names])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=eos_token)
    tokenizer.chat_template = chat_template
    stop_ids = [backend.token_to_id(name) for name in (eos_token, *stops.split())] if stops else None
    return mw.ChatFormat(tokenizer, mw.Vocabulary.from_tokenizer(tokenizer, size=640, stop_ids=stop_ids), **options)


@cache
def chat_for(name, thinking="", controls=True):
    """Without `controls`, the family's markers are plain letters."""
    if name == "generic":
        return make_chat(PLAIN_TEMPLATE + thinking, "<think> </think>" if controls else "")
    family = FAMILIES[name]
    return make_chat(template(family.calls, thinking), f"{family.markers} <think> </think>" if controls else "")


STYLES = [*FAMILIES, "generic"]
QUESTION = [{"role": "user", "content": "Go on."}]


def tool(name, parameters=None, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def named(name):
    return {"type": "function", "function": {"name": name}}


def shaped(schema):
    return {"type": "json_schema", "json_schema": {"name": "result", "schema": schema}}


def ask(chat, **fields):
    return chat.prepare({"messages": QUESTION} | fields)


def written(name, *calls):
    """What a family's template writes for (tool name, arguments) pairs."""
    from transformers.utils.chat_template_utils import render_jinja_template

    made = [{"id": f"call0000{n}", "function": {"name": c[0], "arguments": c[1]}} for n, c in enumerate(calls)]
    source = "{{ '' }}" + FAMILIES["hermes" if name == "generic" else name].calls + "{{ '' }}"
    return render_jinja_template([[]], chat_template=source, calls=made)[0][0]


def encode(chat, text, *, stop=True):
    """Markers become control tokens, but for those between « and », which stay letters."""
    tokens = []
    for index, part in enumerate(text.replace("»", "«").split("«")):
        if index % 2:
            tokens += [token for character in part for token in _trained().encode(character).ids]
        else:
            tokens += chat.tokenizer.encode(part, add_special_tokens=False)
    return tokens + [chat.vocabulary.stop_ids[0]] * stop


def allowed(matcher):
    mask = mw.allocate_mask(1, matcher.vocabulary.size)
    matcher.fill_mask(mask)
    return allowed_tokens(mask[0])


def passes(turn, tokens):
    matcher = turn.matcher()
    return all(token in allowed(matcher) and matcher.accept(token) for token in tokens)


def calls_of(message):
    return [(c["function"]["name"], json.loads(c["function"]["arguments"])) for c in message.get("tool_calls", [])]


def walk(turn, seed, *, lead=(), max_tokens=400):
    """A random reply under the masks. It often takes punctuation or a control token, so that values come to an end."""
    generator, matcher = random.Random(seed), turn.matcher(max_tokens)
    vocabulary, tokens = matcher.vocabulary, list(lead)
    assert all(map(matcher.accept, lead))
    while not matcher.is_stopped:
        options = allowed(matcher)
        closing = [t for t in options if t in vocabulary.control_ids or set(vocabulary.token_bytes(t)) & set(b'"<>}]')]
        tokens.append(generator.choice(closing if closing and generator.random() < 0.5 else options))
        assert matcher.accept(tokens[-1])
    return tokens
