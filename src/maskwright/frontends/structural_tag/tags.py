"""The formats that put markers round other formats, or start them at a trigger in free text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import Token, text_dispatch, token_dispatch, token_set, triggered
from maskwright.frontends.structural_tag.ends import Ends
from maskwright.frontends.structural_tag.fields import Fields
from maskwright.frontends.structural_tag.markers import literal_node
from maskwright.frontends.structural_tag.schemas import schema_node
from maskwright.grammar.nodes import NO_MATCH, Choice, Node, Repeat, Sequence

Pattern = TypeVar("Pattern")


class Tag(NamedTuple):
    begin: str | None
    begin_token: Token | None
    """In place of `begin`."""
    rest: Node
    """The content and the end."""
    pointer: str

    @property
    def node(self) -> Node:
        opening = literal_node(self.begin or "") if self.begin_token is None else token_set([self.begin_token])
        return Sequence([opening, self.rest])


class Tags:
    def __init__(self, read_format: Callable[[Fields, Ends], Node]) -> None:
        self._read_format = read_format

    def tag(self, fields: Fields) -> Tag:
        begin = fields.take("begin", str, dict)
        begin_token = None if isinstance(begin, str) else _marker_token(fields.part("begin", begin))
        ends, closing = _ends(fields)
        rest = Sequence([self._read_format(fields.child("content"), ends), closing])
        return Tag(begin if begin_token is None else None, begin_token, rest, fields.pointer)

    def separated(self, fields: Fields, ends: Ends) -> Node:
        tag = Choice([tag.node for tag in self._tags(fields)])
        separator = literal_node(fields.take("separator", str))
        at_least_one, only_one = _counts(fields)
        some = tag if only_one else Sequence([tag, Repeat(Sequence([separator, tag]))])
        return some if at_least_one else Repeat(some, 0, 1)

    def triggered(self, fields: Fields, ends: Ends) -> Node:
        return _triggered(fields, self._tags(fields), ends)

    def structures(self, fields: Fields) -> Node:
        """The older form of `triggered_tags`."""
        try:
            return _triggered(fields, [_structure(item) for item in fields.children("structures")], Ends())
        except GrammarError as error:
            raise error if error.pointer else error.at(fields.pointer) from None

    def token_triggered(self, fields: Fields, ends: Ends) -> Node:
        triggers, tags = set(fields.tokens("trigger_tokens")), self._tags(fields)
        kinds = set(map(type, triggers))
        rules = []
        for tag in tags:
            if tag.begin_token is None:
                raise GrammarError('must be a "token" format; triggered_tags takes strings', f"{tag.pointer}/begin")
            # Only the vocabulary can tell whether an id and a text are one token, so then the tag is its own trigger.
            if tag.begin_token not in triggers and kinds == {type(tag.begin_token)}:
                raise fields.refuse("trigger_tokens", f"must hold {tag.begin_token!r}, which begins a tag")
            rules.append((tag.begin_token, tag.rest))
        excludes = (*triggers, *fields.tokens("exclude_tokens", optional=True), *ends.tokens)
        return _counted(fields, tags, lambda loop: token_dispatch(rules, excludes, loop=loop))

    def dispatch(self, fields: Fields, ends: Ends) -> Node:
        rules, loop = list(self._rules(fields, ends, fields.text)), fields.take("loop", bool, default=True)
        excludes, compile = fields.texts("excludes", optional=True), fields.compile
        return text_dispatch(rules, excludes, compile.work, loop=loop, banned_controls=compile.reserved)

    def token_dispatch(self, fields: Fields, ends: Ends) -> Node:
        rules, loop = list(self._rules(fields, ends, fields.token)), fields.take("loop", bool, default=True)
        return token_dispatch(rules, fields.tokens("exclude_tokens", optional=True), loop=loop)

    def _tags(self, fields: Fields) -> list[Tag]:
        tags = []
        for tag in fields.children("tags"):
            tag.expect_type("tag")
            tags.append(self.tag(tag))
            tag.finish()
        return tags

    def _rules(
        self, fields: Fields, ends: Ends, read_pattern: Callable[[str, Any], Pattern]
    ) -> Iterator[tuple[Pattern, Node]]:
        for name, rule in fields.items("rules"):
            if len(fields.checked(name, rule, list)) != 2:
                raise fields.refuse(name, "must be a pair of a pattern and a format")
            yield read_pattern(f"{name}/0", rule[0]), self._read_format(fields.part(f"{name}/1", rule[1]), ends)


def _marker_token(fields: Fields) -> Token:
    fields.expect_type("token")
    token = fields.token("token", fields.take("token", int, str))
    fields.finish()
    return token


def _ends(fields: Fields) -> tuple[Ends, Node]:
    end = fields.take("end", str, list, dict)
    if not isinstance(end, (str, list, tuple)):
        token = _marker_token(fields.part("end", end))
        return Ends(tokens=(token,)), token_set([token])
    if end in ([], ()):
        raise fields.refuse("end", "must be a string, a list of one or more, or a token")
    texts = [end] if isinstance(end, str) else [fields.checked(f"end/{at}", text, str) for at, text in enumerate(end)]
    return Ends(tuple(filter(None, texts))), Choice([literal_node(text) for text in texts])


def _structure(fields: Fields) -> Tag:
    begin, end = fields.take("begin", str), fields.take("end", str)
    content = schema_node(fields, Ends((end,) if end else ()), name="schema")
    fields.finish()
    return Tag(begin, None, Sequence([content, literal_node(end)]), fields.pointer)


def _triggered(fields: Fields, tags: list[Tag], ends: Ends) -> Node:
    groups: dict[str, list[Node]] = {trigger: [] for trigger in fields.texts("triggers")}
    lengths, work = {len(trigger) for trigger in groups}, fields.compile.work
    for tag in tags:
        if tag.begin is None:
            raise GrammarError("must be a string; token_triggered_tags takes tokens", f"{tag.pointer}/begin")
        work.spend(len(lengths) // 4)
        matching = {tag.begin[:length] for length in lengths} & groups.keys()
        if len(matching) != 1:
            raise fields.refuse("triggers", f"exactly one must start the tag {tag.begin!r}, and {len(matching)} do")
        groups[matching.pop()].append(tag.node)
    # A trigger that starts no tag cannot be written at all.
    branches = {trigger: Choice(nodes) if nodes else NO_MATCH for trigger, nodes in groups.items()}
    free = ends.free_text(fields.compile, tuple(groups), fields.texts("excludes", optional=True))
    return _counted(
        fields, tags, lambda loop: triggered(branches, free, work, most=None if loop else 1, text_follows=loop)
    )


def _counted(fields: Fields, tags: list[Tag], among_text: Callable[[bool], Node]) -> Node:
    """Applies `at_least_one` and `stop_after_first`. `among_text(loop)` is free text with tags, or with one."""
    at_least_one, only_one = _counts(fields)
    if not at_least_one:
        return among_text(not only_one)
    first = Choice([tag.node for tag in tags])
    return first if only_one else Sequence([first, among_text(True)])


def _counts(fields: Fields) -> tuple[bool, bool]:
    return fields.take("at_least_one", bool, default=False), fields.take("stop_after_first", bool, default=False)
