"""The options that name a spec, which `generate`, `check` and `compile` share."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import sys
from contextlib import redirect_stdout, suppress
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from maskwright.errors import GrammarError, MaskwrightError
from maskwright.frontends import kinds
from maskwright.frontends.ebnf import is_ebnf
from maskwright.frontends.mistakes import likely_mistakes
from maskwright.frontends.typed import is_type
from maskwright.grammar import Grammar
from maskwright.grammar.mismatch import visible


class UsageError(MaskwrightError):
    """Options or input files that a command cannot use."""


_SPECS = ("schema", "json_object", "regex", "choice", "grammar", "structural_tag")
_JSON_SPECS = ("schema", "structural_tag")
_TYPE_NAME = re.compile(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*")
_NEAR_TYPE_NAME = re.compile(r"[\w./]+[.:][A-Z][a-z]\w*|[\w./]+:\w+\[.*\]")
_DIALECTS = {"regex": ("python", "ecma", "rust"), "grammar": ("ebnf", "lark")}
_SPECS_OF_OPTION = {
    "key_order": ("schema",),
    "close_objects": _JSON_SPECS,
    "on_unsupported": _JSON_SPECS,
    "documents": ("schema",),
    "whitespace": ("schema", "json_object"),
    "dialect": tuple(_DIALECTS),
    "start": ("grammar",),
}


def add_options(parser: argparse.ArgumentParser, positional: bool = False) -> None:
    add = parser.add_argument_group("the spec (give one)").add_mutually_exclusive_group(required=True).add_argument
    if positional:
        add("spec", metavar="SPEC", nargs="?", help="a file with a JSON Schema, a structural tag or a grammar")
    add("--schema", metavar="FILE", help="a JSON Schema's file, the JSON itself, or a Python module:Type")
    add("--json-object", action="store_true", default=None, help="any JSON object")
    add("--regex", metavar="PATTERN", help="a regular expression for the whole reply")
    add("--choice", metavar="TEXT", nargs="+", action="extend", help="the possible replies")
    add("--grammar", metavar="FILE", help="a grammar in EBNF (GBNF) or Lark")
    add("--structural-tag", metavar="FILE", help="a structural tag: a file, or the JSON itself")

    add = parser.add_argument_group("with --schema").add_argument
    add("--key-order", choices=["schema", "any"], help="the order of an object's keys (default: schema)")
    add("--whitespace", type=_whitespace, metavar="{flexible,compact,N}", help="N is an indent (default: flexible)")
    add("--documents", metavar="URI=FILE", nargs="+", action="extend", help="the schemas that $ref may point to")

    add = parser.add_argument_group("with --schema or --structural-tag").add_argument
    add("--close-objects", action="store_true", default=None, help="allow only declared keys in open objects")
    add("--on-unsupported", choices=["refuse", "relax"], help="for keywords that cannot be enforced (default: refuse)")

    add = parser.add_argument_group("with --regex or --grammar").add_argument
    add(
        "--dialect",
        choices=[*_DIALECTS["regex"], *_DIALECTS["grammar"]],
        help="of a regex (default: python), or of a grammar (default: by its suffix, else ebnf if a rule has ::=)",
    )
    add("--start", metavar="RULE", help="a grammar's first rule (default: root in EBNF, start in Lark)")


def _whitespace(value: str) -> str | int:
    if value in ("flexible", "compact"):
        return value
    if not value.isdecimal():
        raise argparse.ArgumentTypeError(f"{value!r} is not flexible, compact or a number of spaces")
    return int(value)


def read_text(name: str, *, newline: str | None = None, errors: str = "strict") -> str:
    """A UTF-8 file, or standard input for `-`, without any byte-order mark. The options are as for `open`."""
    try:
        source = sys.stdin.fileno() if name == "-" else name
        with open(source, encoding="utf-8-sig", newline=newline, errors=errors, closefd=name != "-") as file:
            return file.read()
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{name}: byte {error.start + 1} is not UTF-8; save the file as UTF-8") from error


class Spec(NamedTuple):
    """The arguments of `mw.compile`, and what an error calls them."""

    kind: str
    spec: Any
    options: dict[str, Any]
    name: str

    def compile(self) -> Grammar:
        """What it leaves unenforced is reported on standard error."""
        try:
            grammar = kinds.compile(self.kind, self.spec, **self.options)
        except GrammarError as error:
            raise UsageError(f"{self.name}: {error}") from error
        for relaxed in grammar.relaxed:
            print(f"maskwright: not enforced: {relaxed.pointer}: {relaxed.reason}", file=sys.stderr)
        return grammar

    def warn(self) -> None:
        """Of likely mistakes, on standard error."""
        for where, reason in likely_mistakes(self.kind, self.spec, self.options):
            print(visible(f"maskwright: warning: {where}: {reason}"), file=sys.stderr)


def read_spec(arguments: argparse.Namespace) -> Spec:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if "spec" in given:
        given[_flag_for(given["spec"])] = given["spec"]
    for option, specs in _SPECS_OF_OPTION.items():
        if option in given and not any(spec in given for spec in specs):
            raise UsageError(f"{_flag(option)} has an effect only with {' or '.join(map(_flag, specs))}")
    flag = next(name for name in _SPECS if name in given)
    is_file = flag == "grammar" or (flag in _JSON_SPECS and not _is_inline(given[flag]))
    return Spec(*_read_spec(flag, given), given[flag] if is_file else _flag(flag))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _flag_for(spec: str) -> str:
    """The option that a spec without one stands for."""
    if _is_type_name(spec):
        return "schema"
    if not _is_inline(spec) and (spec == "-" or (Path(spec).exists() and not Path(spec).is_file())):
        raise UsageError(f"{spec} is not a plain file; name its kind with --schema, --structural-tag or --grammar")
    text = spec if _is_inline(spec) else read_text(spec)
    if not _is_inline(text.strip()):
        return "grammar"
    with suppress(ValueError, RecursionError, AttributeError):  # The schema's front end says what is wrong.
        fields = json.loads(text)
        if fields.get("type") == "structural_tag" or fields.keys() >= {"structures", "triggers"}:
            return "structural_tag"
    return "schema"


def _is_inline(value: str) -> bool:
    return value.lstrip().startswith("{") or value in ("true", "false")


def _is_type_name(value: str) -> bool:
    """A file of that name comes first."""
    return not _is_inline(value) and bool(_TYPE_NAME.fullmatch(value)) and not os.path.lexists(value)


def _seems_python(value: str) -> bool:
    """A module without its type, or a type without its colon or with arguments."""
    is_missing = not _is_inline(value) and not os.path.lexists(value)
    return value.endswith(".py") or (is_missing and bool(_NEAR_TYPE_NAME.fullmatch(value)))


def _import_type(name: str) -> Any:
    """`module:Type`, found as `python -m` finds a module, or `path/file.py:Type`."""
    module, _, attribute = name.rpartition(":")
    is_file = module.endswith(".py")
    sys.path.insert(0, folder := os.path.abspath(os.path.dirname(module)))
    try:
        with redirect_stdout(sys.stderr):  # Standard output is for replies alone.
            found = attrgetter(attribute)(_import_file(module) if is_file else importlib.import_module(module))
    except (Exception, SystemExit) as error:  # A module is a program, and can raise anything.
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"{name} is no file, and cannot be imported as module:Type: {cause}") from error
    finally:
        sys.path.remove(folder)  # Its files must not stand in for the libraries that load later.
    if not (is_type(found) or isinstance(found, dict)):
        raise UsageError(f"{name} is a {type(found).__name__}; name a type, or a dict that is a JSON Schema")
    return found


def _import_file(path: str) -> ModuleType:
    """Under a name of its own, since the file's may be taken, as that of `types.py` is."""
    spec = importlib.util.spec_from_file_location(f"_maskwright_{Path(path).stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _document(pair: str) -> tuple[str, Any]:
    uri, _, name = pair.rpartition("=")
    if not uri:
        raise UsageError(f"--documents takes URI=FILE, not {pair!r}")
    try:
        return uri, json.loads(read_text(name))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON: {error}") from error


def _read_spec(flag: str, given: dict[str, Any]) -> tuple[str, Any, dict[str, Any]]:
    """The kind, the spec and the options for `compile`."""
    spec = given[flag]
    options = {name: given[name] for name in _SPECS_OF_OPTION if name in given}
    if "dialect" in options and options["dialect"] not in _DIALECTS[flag]:
        raise UsageError(f"with {_flag(flag)}, --dialect must be one of {', '.join(_DIALECTS[flag])}")
    if flag == "grammar":
        return _read_grammar(spec, **options)
    if "documents" in options:
        options["documents"] = dict(map(_document, options["documents"]))
    if flag == "schema" and _is_type_name(spec):
        spec = _import_type(spec)
    elif flag == "schema" and _seems_python(spec):
        raise UsageError(f"{spec} is no JSON file; name a Python type as package.module:Type or path/file.py:Type")
    elif flag in _JSON_SPECS and not _is_inline(spec):
        spec = read_text(spec)
    return "json_schema" if flag == "schema" else flag, spec, options


def _read_grammar(name: str, dialect: str | None = None, start: str | None = None) -> tuple[str, str, dict[str, Any]]:
    text, dialect = read_text(name), dialect or Path(name).suffix.lower().lstrip(".")
    is_lark = dialect == "lark" or not (dialect in ("ebnf", "gbnf") or is_ebnf(text))
    kind, option = ("lark", "start") if is_lark else ("ebnf", "root")
    return kind, text, {} if start is None else {option: start}
