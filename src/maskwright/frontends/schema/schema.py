"""One schema, read on demand, and the ways to emit its parts."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any, Literal, TypeVar

from maskwright.errors import GrammarError
from maskwright.frontends.schema import containers, guidance
from maskwright.frontends.schema.applicators import Applicators
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Place, placed, refusal
from maskwright.frontends.schema.policies import Closing, Policies
from maskwright.frontends.schema.punctuation import Whitespace, plain_layout
from maskwright.frontends.schema.python_types import adapter_of, enforced_schema, is_type, readable_schema
from maskwright.frontends.schema.rosters import Roster, string_term
from maskwright.frontends.schema.shapes import ArrayShape, Formula, Shapes
from maskwright.frontends.schema.sources import Sources
from maskwright.frontends.schema.writer import Writer
from maskwright.grammar import Grammar, Relaxed
from maskwright.grammar.nodes import Node
from maskwright.grammar.terms import Term
from maskwright.limits import Limits
from maskwright.work import Work, check_text

Result = TypeVar("Result")
KeyOrder = Literal["schema", "any"]
OnUnsupported = Literal["refuse", "relax"]

_WIDEST_INDENT = 16


class Schema:
    """For front ends that embed a schema in other text. The arguments are those of `json_schema`, and one more:

    `strings`: a term of which every string and key, at any depth, must be a text once it is decoded.

    Build it inside `with_work`, which makes the second try that some schemas need."""

    def __init__(
        self,
        schema: Any,
        work: Work,
        *,
        key_order: KeyOrder = "schema",
        whitespace: Whitespace = "flexible",
        close_objects: Closing = False,
        on_unsupported: OnUnsupported = "refuse",
        documents: Mapping[str, Any] | None = None,
        most_blanks: int | None = None,
        whitespace_pattern: str | None = None,
        strings: Term | None = None,
    ) -> None:
        if key_order not in ("schema", "any"):
            raise GrammarError(f'key_order must be "schema" or "any", not {key_order!r}')
        if on_unsupported not in ("refuse", "relax"):
            raise GrammarError(f'on_unsupported must be "refuse" or "relax", not {on_unsupported!r}')
        if whitespace not in ("flexible", "compact") and not (
            type(whitespace) is int and 0 <= whitespace <= _WIDEST_INDENT
        ):
            raise GrammarError(
                f'whitespace must be "flexible", "compact" or an indent up to {_WIDEST_INDENT}, not {whitespace!r}'
            )
        if most_blanks is not None and (type(most_blanks) is not int or most_blanks < 0):
            raise GrammarError(f"most_blanks must be an integer from 0, not {most_blanks!r}")
        self._formulas = formulas = Formulas(work, relax=on_unsupported == "relax")
        others = {uri: _enforced(other, formulas) for uri, other in documents.items()} if documents else {}
        document = _enforced(schema, formulas)
        sources = _located("#", Sources, document, others, formulas)
        formulas.expand = Applicators(sources, formulas).expand
        self.root = sources.root

        layout = asked_for = plain_layout(whitespace, most_blanks)
        held_to = [strings] if strings else []
        given = document.get(guidance.KEYWORD, {}) if isinstance(document, dict) else {}
        if given != {} or whitespace_pattern is not None:
            options = guidance.Guidance(given, formulas, whitespace_pattern)
            held_to += options.strings()
            if whitespace == "flexible":
                layout = options.layout(most_blanks)
        own_blanks = most_blanks == 0 or layout is not asked_for
        self._policies = Policies(
            formulas, layout, ordered=key_order == "schema", close=close_objects, strings=held_to, own_blanks=own_blanks
        )
        self._writer = Writer(self._policies)

    @property
    def relaxed(self) -> list[Relaxed]:
        """What has been dropped from the parts that were emitted so far."""
        return list(self._formulas.relaxed.values())

    def unsupported(self, place: Place, reason: str, keyword: str | None = None) -> None:
        """Refuses the keyword at `place`, or under `"relax"` notes that the caller is about to drop it."""
        self._formulas.unsupported(place, reason, keyword)

    def shapes(self, formula: Formula) -> Shapes:
        """The values that may be written."""
        return _located(formula.place, self._policies.shapes, formula)

    def types(self, formula: Formula) -> frozenset[str]:
        """The types that a value may have. Integers are numbers."""
        return self.shapes(formula).types()

    def json(self, formula: Formula, types: Collection[str] | None = None) -> Node:
        """The values, of these types if any are given, in JSON without blanks round them."""
        if types is not None:
            formula = Formula(formula.place, self.shapes(formula).of_types(types))
        return _located(formula.place, self._writer.write, formula)

    def raw_string(self, formula: Formula) -> Term:
        """The values that are strings, without quotes or escapes."""
        return _located(formula.place, string_term, Formula(formula.place, self.shapes(formula)), self._formulas)

    def objects(self, formula: Formula) -> list[Roster]:
        """The values that are objects, as alternatives without clauses."""

        def alternatives() -> list[Roster]:
            shapes = self.shapes(formula).objects
            return [roster for shape in shapes for roster in self._policies.rosters(shape, keep_clauses=False)]

        return _located(formula.place, alternatives)

    def items(self, shape: ArrayShape, separator: Node, write: Callable[[Formula], Node]) -> Node:
        """One item or more of an array, in the caller's notation, whether or not they are unique."""
        return _located("#", containers.items, shape, separator, lambda _, item: write(item), self._formulas)

    def grammar(self) -> Grammar:
        """The whole schema as JSON. This object is of no use afterwards."""
        self._writer.share_plain_values()
        root = self.json(self.root)
        try:
            return Grammar(root, work=self._formulas.work, relaxed=self.relaxed)
        except GrammarError as error:
            if error.limit:
                raise error.at("#") from None
            if place := self._policies.unwritten:
                raise refusal(place, "no value is left, as no array is made to repeat an item") from None
            raise refusal(self._impossible(), "no value can satisfy this schema") from None
        finally:
            del self._formulas.expand  # Without this cycle the formulas are freed at once, not by the collector.

    def _impossible(self) -> Place:
        """Follows required properties to one that plainly has no value, if there is one."""
        formulas = [self.root]
        for formula in formulas:
            shapes = formula.shapes
            if shapes and (self._formulas.is_empty(formula) or not self.types(formula)):
                return formula.place
            if shapes and len(shapes.objects) == 1 and shapes.types() == {"object"} and len(formulas) < 1000:
                formulas += [shapes.objects[0].properties[key] for key in sorted(shapes.objects[0].required)]
        return "#"


def _located(place: Place, build: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return build(*arguments)
    except RecursionError:
        reason = "Python's stack ran out before Limits.nesting was reached; flatten the schema"
        raise refusal(place, reason, limit="nesting") from None
    except GrammarError as error:
        raise placed(error, place) from None


def _enforced(schema: Any, formulas: Formulas) -> Any:
    if isinstance(schema, (dict, str)) or not is_type(schema):
        return read_document(schema, formulas.work.limits)
    return _located("#", enforced_schema, schema, formulas)


def read_document(schema: Any, limits: Limits) -> Any:
    """For a type, the schema that people and models read, which says less than the one that is enforced."""
    if isinstance(schema, (dict, bool)):
        return schema
    if isinstance(schema, str):
        check_text(schema, "a schema", limits)
        try:
            return json.loads(schema, parse_float=Decimal)
        except json.JSONDecodeError as error:
            raise GrammarError(f"the schema is not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
        except (RecursionError, ValueError, ArithmeticError):
            raise refusal("#", "the schema's text is nested too deeply, or holds too long a number") from None
    if is_type(schema):
        return readable_schema(adapter_of(schema))
    raise refusal("#", f"a schema must be a dict, a bool, JSON text or a Python type, not {type(schema).__name__}")
