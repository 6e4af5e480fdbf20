"""Which added tokens are control tokens.

Nearly all are. The `special` flag alone is no guide, since DeepSeek's role markers have it false, and a marker that is
taken for text lets a user write a turn of the model's. A text that is taken for a marker only costs a few tokens."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

from maskwright.vocabulary.config import Configuration
from maskwright.vocabulary.pieces import Pieces

_HTML_ELEMENTS = """
    a abbr address area article aside audio b base bdi bdo blockquote body br button canvas caption cite code col
    colgroup data datalist dd del details dfn dialog div dl dt em embed fieldset figcaption figure footer form h1 h2 h3
    h4 h5 h6 head header hgroup hr html i iframe img input ins kbd label legend li link main map mark menu meta meter
    nav noscript object ol optgroup option output p picture pre progress q rp rt ruby s samp script search section
    select slot small source span strong style sub summary sup table tbody td template textarea tfoot th thead time
    title tr track u ul var video wbr
"""
_ELEMENT = "|".join(_HTML_ELEMENTS.split())
_HTML_TAG = re.compile(rf"</(?:{_ELEMENT})>|<(?:{_ELEMENT})(?: ?/)?>")

_SENTENCE_MARKS = {"<s>", "</s>"}
"""They are HTML only if both are: Phi-3 flags the first as special, and not the second."""


def default_control_ids(pieces: Pieces, configuration: Configuration, stop_ids: Collection[int]) -> frozenset[int]:
    """The added tokens, but for runs of blanks and plain HTML tags."""
    marked = {token: text for token, text in pieces.added.items() if not pieces.spelling.bytes_of(text).isspace()}
    names = configuration.role_names()
    named = {token for token, text in marked.items() if text in names}
    special = {*pieces.special, *pieces.stop_ids, *stop_ids, *configuration.role_ids(), *named}
    return frozenset(marked) - plain_tags(marked, special, lambda: [*pieces.templates, *configuration.templates()])


def plain_tags(added: Mapping[int, str], special: Collection[int], templates: Callable[[], list[str]]) -> set[int]:
    """The added tokens that are standard HTML tags, are not special, and occur in no chat template."""
    tags = {token: text for token, text in added.items() if token not in special and _HTML_TAG.fullmatch(text)}
    if not tags:
        return set()
    used = set(_HTML_TAG.findall("\n".join(templates())))
    if any(added.get(token) in _SENTENCE_MARKS for token in special):
        used |= _SENTENCE_MARKS
    return {token for token, text in tags.items() if text not in used}
