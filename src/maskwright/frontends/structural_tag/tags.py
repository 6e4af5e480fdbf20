"""The formats that put markers round other formats, or start them at a trigger in free text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from maskwright.errors import GrammarError
from maskwright.frontends.dispatch import text_dispatch, triggered
from maskwright.frontends.structural_tag.ends import Ends
from maskwright.frontends.structural_tag.fields import Fields
from maskwright.frontends.structural_tag.markers import literal_node
from maskwright.frontends.structural_tag.schemas import schema_node
from maskwright.grammar.nodes import NO_MATCH, Choice, Node, Repeat, Sequence

Pattern = TypeVar("Pattern")


class Tag(NamedTuple):
    begin: str
    rest: Node
    """The content and the end."""
    pointer: str

    @property
    def node(self) -> Node:
        return Sequence([literal_node(self.begin), self.rest])


class Tags:
    def __init__(self, read_format: Callable[[Fields, Ends], Node]) -> None:
        self._read_format = read_format

    def tag(self, fields: Fields) -> Tag:
        begin = fields.take("begin", str)
        ends, closing = _ends(fields)
        rest = Sequence([self._read_format(fields.child("content"), ends), closing])
        return Tag(begin, rest, fields.pointer)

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

    def dispatch(self, fields: Fields, ends: Ends) -> Node:
        rules, loop = list(self._rules(fields, ends, fields.text)), fields.take("loop", bool, default=True)
        return text_dispatch(rules, fields.texts("excludes", optional=True), fields.compile.work, loop=loop)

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


def _ends(fields: Fields) -> tuple[Ends, Node]:
    end = fields.take("end", str, list)
    if end in ([], ()):
        raise fields.refuse("end", "must be a string, or a list of one or more")
    texts = [end] if isinstance(end, str) else [fields.checked(f"end/{at}", text, str) for at, text in enumerate(end)]
    return Ends(tuple(filter(None, texts))), Choice([literal_node(text) for text in texts])


def _structure(fields: Fields) -> Tag:
    begin, end = fields.take("begin", str), fields.take("end", str)
    content = schema_node(fields, Ends((end,) if end else ()), name="schema")
    fields.finish()
    return Tag(begin, Sequence([content, literal_node(end)]), fields.pointer)


def _triggered(fields: Fields, tags: list[Tag], ends: Ends) -> Node:
    groups: dict[str, list[Node]] = {trigger: [] for trigger in fields.texts("triggers")}
    lengths, work = {len(trigger) for trigger in groups}, fields.compile.work
    for tag in tags:
        work.spend(len(lengths) // 4)
        matching = {tag.begin[:length] for length in lengths} & groups.keys()
        if len(matching) != 1:
            raise fields.refuse("triggers", f"exactly one must start the tag {tag.begin!r}, and {len(matching)} do")
        groups[matching.pop()].append(tag.node)
    # A trigger that starts no tag cannot be written at all.
    branches = {trigger: Choice(nodes) if nodes else NO_MATCH for trigger, nodes in groups.items()}
    free = ends.free_text(tuple(groups), fields.texts("excludes", optional=True))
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
