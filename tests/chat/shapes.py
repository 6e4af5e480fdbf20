"""Random chat templates, put together from the shapes that models use. They are written apart from the inference."""

import random
from functools import cache
from typing import NamedTuple

from tests.chat.families import make_chat

_MACROS = """{% macro marked(v) %}{% if v is string %}MARK{{ v }}MARK{% elif v is mapping %}{{ '{' }}\
{% for k, x in v.items() %}{{ k }}:{{ marked(x) }}{{ '' if loop.last else ',' }}{% endfor %}{{ '}' }}\
{% elif v is iterable %}[{% for x in v %}{{ marked(x) }}{{ '' if loop.last else ',' }}{% endfor %}]\
{% else %}{{ SCALAR }}{% endif %}{% endmacro %}\
{% macro tags(v) %}{% if v is mapping %}{% for k, x in v.items() %}MARK<{{ k }}>{{ tags(x) }}MARK</{{ k }}>{% endfor %}\
{% elif v is string %}{{ v }}{% elif v is iterable %}{% for x in v %}MARK<li>{{ tags(x) }}MARK</li>{% endfor %}\
{% else %}{{ v | tojson }}{% endif %}{% endmacro %}\
{% macro typed(v) %}{% if v is string %}raw">{{ v }}{% elif v is mapping %}map">{{ members(v) }}\
{% elif v is iterable %}row">{% for x in v %}<v as="{{ typed(x) }}{% endfor %}\
{% else %}json">{{ v | tojson }}{% endif %}\
</v>{% endmacro %}\
{% macro members(v) %}{% for k, x in v.items() %}<v key="{{ k }}" as="{{ typed(x) }}{% endfor %}{% endmacro %}"""
_NAME, _ARGUMENTS = "{{ c.function.name }}", "c.function.arguments"
_JSON, _RAW = f"{{{{ {_ARGUMENTS} | tojson }}}}", "{{ v if v is string else v | tojson }}"
_REPR = "{{ ([v] | string)[1:-1] }}"
_CDATA = "{% if v is string and WHEN %}<![CDATA[{{ v }}]]>{% else %}" + _RAW + "{% endif %}"
_WRAPPED = ["true", "'<' in v"]
_TYPE = (
    "{{ 'str' if v is string else 'bool' if v is boolean else 'int' if v is integer else 'float' if v is float"
    " else 'none' if v is none else 'dict' if v is mapping else 'list' }}"
)
_WORDS = ["act", "use", "run", "tool", "func", "invoke", "step", "task", "slot", "field", "item", "op", "cmd", "arg"]
_WORDS += ["muse", "plan", "say", "reply", "batch", "block", "part", "entry", "job", "move", "work", "memo"]

SHAPES = [
    *("object", "list", "name as key", "name last", "name then JSON", "no empty arguments", "header", "whole reply"),
    *("tagged", "typed", "type first", "key as tag", "tagged Python", "tagged JSON", "attributes", "nested"),
    *("keywords", "Python object", "marked", "lines", "flags", "wrapped strings", "typed and nested"),
]


class Drawn(NamedTuple):
    source: str
    markers: str
    stops: str
    one_call: bool
    thinking: tuple[str, str] | None


def _pairs(member, separator=""):
    return f"{{% for k, v in {_ARGUMENTS}.items() %}}{_kept(member)}{_unless_last(separator)}{{% endfor %}}"


def _unless_last(text):
    return f"{{% if not loop.last %}}{_kept(text)}{{% endif %}}"


def _kept(text):
    """Jinja drops some blanks next to a block."""
    return "{{ '' }}" + text + "{{ '' }}"


def draw(shape, seed):
    generator = random.Random(f"{shape} {seed}")
    pick, words, markers = generator.choice, generator.sample(_WORDS, len(_WORDS)), []

    def tags():
        word = words.pop()
        forms = [("<%s>", "</%s>"), ("<|%s|>", "<|/%s|>"), ("[%s_ON]", "[%s_OFF]"), ("<|%s_begin|>", "<|%s_end|>")]
        pair = [form % (word.upper() if form[0] == "[" else word) for form in pick(forms)]
        markers.extend(pair if generator.random() < 0.7 else ())
        return pair

    gap, space, mark = pick(["", "\n"]), pick(["", " "]), pick(["<|q|>", "<esc>"])
    (begin, end), (inner, inner_end), (outer, outer_end) = tags(), tags(), pick([("", ""), tags()])
    label = pick(["", "", "{{ c.id }}", "{{ loop.index }}", "call_{{ loop.index0 }}"])
    separator, word, stops, one_call = gap, words.pop(), "", False
    named = f'{begin}{gap}<{word} name="{_NAME}"' + (f' id="{label}"' if label else "")

    def tagged(member):
        return f"{named}>{gap}{_pairs(member + gap)}</{word}>{gap}{end}"

    def json_object(*fields):
        fields = list(fields)
        if label:
            fields.insert(generator.randrange(len(fields) + 1), f'"{words.pop()}":{space}"{label}"')
        return "{{ '{' }}" + f",{space}".join(fields) + "{{ '}' }}"

    name_field, arguments_field = f'"{words.pop()}":{space}"{_NAME}"', f'"{words.pop()}":{space}{_JSON}'
    padding = pick(["", "\n"])
    calls = {
        "object": lambda: begin + gap + json_object(name_field, arguments_field) + gap + end,
        "list": lambda: json_object(*generator.sample([name_field, arguments_field], 2)),
        "name as key": lambda: begin + json_object(f'"{_NAME}":{space}{_JSON}') + end,
        "name last": lambda: begin + gap + json_object(arguments_field, name_field) + gap + end,
        "name then JSON": lambda: (
            f"{begin}{label and label + inner_end}{_NAME}" + pick([inner, "\n", "\n```json\n"]) + _JSON + end
        ),
        "no empty arguments": lambda: (
            f"{begin}{_NAME}{{% if {_ARGUMENTS} %}}{inner}{_JSON}{inner_end}{{% endif %}}{end}"
        ),
        "header": lambda: f" to={_NAME}{inner}{_JSON}<|sent|>",
        "whole reply": lambda: pick([json_object(name_field, arguments_field), f"{_NAME}\n{_JSON}"]),
        "tagged": lambda: tagged(f"{inner}{{{{ k }}}}={padding}{_RAW}{padding}{inner_end}"),
        "typed": lambda: tagged(f'<p key="{{{{ k }}}}" type="{_TYPE}">{_RAW}{inner_end}'),
        "type first": lambda: tagged(f'<p type="{_TYPE}" key="{{{{ k }}}}">{_RAW}</p>'),
        "key as tag": lambda: tagged(f"<{{{{ k }}}}>{padding}{_RAW}{padding}</{{{{ k }}}}>"),
        "tagged Python": lambda: tagged("<p={{ k }}>{{ v }}</p>"),
        "tagged JSON": lambda: tagged("<p={{ k }}>{{ v | tojson }}</p>"),
        "attributes": lambda: named + _pairs(" {{ k }}={{ v | tojson }}") + f"/>{end}",
        "nested": lambda: f"{named}>{{{{ tags({_ARGUMENTS}) }}}}{mark}</{word}>{end}",
        "keywords": lambda: f"{_NAME}(" + _pairs("{{ k }}=" + pick([_REPR, "{{ v | tojson }}"]), f",{space}") + ")",
        "lines": lambda: f"{begin}{_NAME}\n" + _pairs("{{ k }}: {{ v | tojson }}\n") + end,
        "flags": lambda: begin + _NAME + _pairs(" --{{ k }} {{ v | tojson }}") + end,
        "wrapped strings": lambda: tagged(f"<p={{{{ k }}}}>{_CDATA.replace('WHEN', pick(_WRAPPED))}</p>"),
        "typed and nested": lambda: f"{named}>{{{{ members({_ARGUMENTS}) }}}}</{word}>{end}",
        "Python object": lambda: f"{begin}{_NAME}{inner}{{{{ {_ARGUMENTS} }}}}{end}",
        "marked": lambda: f"{begin}call:{_NAME}{{{{ marked({_ARGUMENTS}) }}}}{end}",
    }
    call, answer = calls[shape](), pick([("", ""), ("", ""), tags()])
    if shape in ("list", "keywords"):
        outer, outer_end, separator = begin + "[", "]" + pick(["", end]), f",{space}"
    elif shape in ("header", "whole reply"):
        outer, outer_end, one_call = "", "", True
        stops, answer = ("<|sent|>", (f" to=user.chat{inner}", "")) if shape == "header" else ("", answer)
    thinking = pick([None, tuple(tags()), tuple(tags())])
    opened = f"{{% if enable_thinking %}}{thinking[0]}{{% endif %}}" if thinking and pick([True, False]) else ""
    field = pick(["reasoning_content", "thinking"])
    block = f"{{% if m.{field} %}}{thinking[0]}{{{{ m.{field} }}}}{thinking[1]}{{% endif %}}" if thinking else ""
    source = (
        _MACROS.replace("MARK", mark).replace("SCALAR", "v" if seed % 2 == 0 else "v | tojson")
        + "{% if tools %}<|turn|>tools\n{{ tools | tojson }}<|end|>{% endif %}"
        + "{% for m in messages %}<|turn|>{{ m.role }}\n{{ '' }}"
        + f"{{% if m.role != 'assistant' %}}{{{{ m.content }}}}{{% else %}}{block}{{% if m.tool_calls %}}"
        + _kept(outer and outer + gap)
        + f"{{% for c in m.tool_calls{'[:1]' * one_call} %}}{_kept(call)}{_unless_last(separator)}{{% endfor %}}"
        + _kept(outer_end and gap + outer_end)
        + f"{{% else %}}{_kept(answer[0])}{{{{ m.content }}}}{answer[1]}{{% endif %}}{{% endif %}}<|end|>{{% endfor %}}"
        + f"{{% if add_generation_prompt %}}<|turn|>assistant\n{{{{ '' }}}}{opened}{{% endif %}}"
    )
    return Drawn(source, " ".join([*markers, mark, stops]), stops, one_call, thinking)


@cache
def drawn_chat(shape, seed):
    drawn = draw(shape, seed)
    return drawn, make_chat(drawn.source, drawn.markers, drawn.stops)
