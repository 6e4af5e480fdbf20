"""Validators in Python. What Pydantic's own check is known, and enforced. The user's are listed as relaxed."""

from __future__ import annotations

import collections
import ipaddress
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import getclosurevars, isfunction
from typing import Any

from maskwright.frontends.schema.places import refusal
from maskwright.frontends.schema.python_types import addresses, binary, decimals, strings
from maskwright.frontends.schema.python_types.context import BOUNDS, LENGTHS, Constraint, Context, Core, Json

_ANY: Core = {"type": "any"}
_CONSTRAINTS = {*BOUNDS, *LENGTHS, "multiple_of", "max_digits", "decimal_places"}
_FUNCTIONS = ("function-before", "function-wrap", "function-plain", "function-after")
_CONVERTERS = (collections.OrderedDict, collections.Counter, collections.deque)
_ADDRESSES = [getattr(ipaddress, f"IPv{n}{kind}") for n in (4, 6) for kind in ("Address", "Interface", "Network")]
_WRAP_CONTAINERS = ("defaultdict_validator", "dequeue_validator", "deque_validator")
_CHECK_NOTHING = (
    "wrap_val",  # of URLs
    "forbid_inf_nan_check",  # No grammar writes either.
    "_apply_constraint_with_incompatibility_info",
    "<lambda>",  # of secrets, and of `use_enum_values`
)
_KNOWN: dict[str, Callable[[Any, Core, Context], Json]] = {
    "EmailStr._validate": addresses.email,
    "NameEmail._validate": addresses.named_email,
    "PaymentCardNumber.validate": strings.card_number,
    "ByteSize._validate": decimals.byte_size,
    "path_validator": strings.path,
    "pattern_either_validator": strings.regex,
    "pattern_str_validator": strings.regex,
    "validate_str_is_valid_iana_tz": strings.time_zone,
    "fraction_validator": lambda function, inner, context: decimals.fraction({}, context),
    "EncodedBytes.decode": binary.encoded,
    "EncodedStr.decode_str": binary.encoded,
}


def is_pydantics(function: Any) -> bool:
    return (getattr(function, "__module__", None) or "").partition(".")[0] == "pydantic"


def _function(schema: Core) -> Any:
    function = schema["function"]["function"]
    return function.func if isinstance(function, partial) else function


def _name(function: Any) -> str:
    """Of one of Pydantic's own. Those of its pipelines run the user's."""
    is_own = is_pydantics(function) and ".experimental." not in function.__module__
    return getattr(function, "__qualname__", "").rpartition("<locals>.")[2] if is_own else ""


def rewrites(schema: Core) -> bool:
    """Whether a function of the user's gets the input first. Then only the user knows what it takes."""
    if schema["type"] in _FUNCTIONS and schema["type"] != "function-after" and not _name(_function(schema)):
        return True
    inner = schema.get("schema") or schema.get("json_schema")
    return schema["type"] != "json" and inner is not None and rewrites(inner)


def _constraints(schema: Core) -> list[Constraint]:
    """Those that Pydantic checks with a function, as the type has no place for them."""
    keywords = getattr(schema["function"]["function"], "keywords", {})
    if not (_name(_function(schema)) and keywords.keys() <= _CONSTRAINTS):
        return []
    step = {"type": "function-plain", "function": schema["function"]}
    return [Constraint(keyword, value, step) for keyword, value in keywords.items()]


def _is_known(schema: Core) -> bool:
    return _name(_function(schema)) in (*_CHECK_NOTHING, *_KNOWN) or bool(_constraints(schema))


def is_users_code(part: Core) -> bool:
    return part.get("type") in _FUNCTIONS and not _is_known(part)


def validated(schema: Core, context: Context) -> Json:
    function, inner = _function(schema), schema.get("schema", _ANY)
    name = _name(function)
    if _is_first_pydantics(function):
        raise refusal(context.place, "this is a model of pydantic.v1; derive it from pydantic.BaseModel")
    if found := _constraints(schema):
        return context.read(inner, replace(context, constraints=(*context.constraints, *found)))
    if name in _CHECK_NOTHING or _only_converts(function):
        return context.read(inner, context)
    if name in _WRAP_CONTAINERS:
        return context.read(inner, replace(context, as_python=True))
    if name in _KNOWN:
        return _KNOWN[name](function, inner, context)
    if written := addresses.internet(function.__name__ if function in _ADDRESSES else name, inner, context):
        return written
    context.needs_python(_unwrapped(function))
    if name == "import_string":
        return strings.import_path(context)
    if schema["type"] == "function-after":
        return context.read(inner, replace(context, hashed=False))
    return context.read(_input(schema), replace(context, hashed=False, rewritten=True))


def _is_first_pydantics(function: Any) -> bool:
    """Pydantic 2 takes such a model's `validate` for a validator, and calls it with arguments that it does not have."""
    return getattr(function, "__module__", None) == "pydantic.v1.main"


def _only_converts(function: Any) -> bool:
    is_secret = hasattr(function, "get_secret_value") and is_pydantics(function.__init__)
    return is_secret or function in _CONVERTERS or isinstance(function, operator.attrgetter)


def _unwrapped(check: Any) -> Any:
    """The user's function, in the one that Pydantic makes of a `Predicate` or of a validator in the older style."""
    inside = getclosurevars(check).nonlocals if isfunction(check) and is_pydantics(check) else {}
    older = (inside[name] for name in ("validator", "val1", "val2") if name in inside)
    return getattr(inside.get("annotation"), "func", next(older, check))


def _input(schema: Core) -> Core:
    """What a function is declared to take, or else the annotated type, which a plain validator keeps for writing."""
    older = (schema.get("metadata") or {}).get("pydantic_js_input_core_schema")
    declared = schema.get("json_schema_input_schema", older)
    annotated = schema.get("schema") or schema.get("serialization", {}).get("schema")
    candidates: list[Core] = [each for each in (declared, annotated) if each and each["type"] != "any"]
    return candidates[0] if candidates else _ANY


def chain(schema: Core, context: Context) -> Json:
    """Only the first step reads JSON. The others constrain its result."""
    first, *later = schema["steps"]
    for step in later:
        wraps = step["type"] == "function-wrap" and _name(_function(step)) in _CHECK_NOTHING
        inner = step["schema"] if wraps else step
        if inner["type"] == "str":
            found = [Constraint(name, inner[name], inner) for name in strings.CONSTRAINTS if inner.get(name)]
            context = replace(context, constraints=(*context.constraints, *found))
            if first["type"] == "lax-or-strict":  # Such as a secret, which is read from a string but is none.
                context = context.enforcing(LENGTHS)
        elif inner.get("cls") is collections.abc.Hashable:
            context = replace(context, hashed=True)
        elif isinstance(inner.get("function"), dict):
            context.needs_python(_function(inner))
        elif inner["type"] != "any":
            context.unchecked("validator", f"only Python can check the parsed value as a {inner['type']}")
    return context.read(first, context)


def call(schema: Core, context: Context) -> Json:
    function = schema["function"]
    if not (isinstance(function, type) and issubclass(function, tuple)):
        context.needs_python(function)
    return context.read(schema["arguments_schema"], context)
