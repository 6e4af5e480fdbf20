import re

import pytest

import maskwright as mw
from maskwright.frontends.lark.delimited import delimited_term
from maskwright.frontends.regex.dialects import PYTHON
from maskwright.frontends.regex.parser import Parser
from maskwright.work import Work
from tests.frontends.lark.judging import all_texts

DELIMITED = ["a.*?b", "ab.*?ba", "a.*?aa", "c.*?aab", "c[ab]*?abab", "a[bc]*?ab", "a(b|c.)*?a", "a([^ac]|c[ab]b)*?ab"]
OTHERS = ["a[ab]*?bc", "a(b|bc)*?a", "a(a|c.)*?a", "a.+?b", "a.{0,2}?b", "a?.*?b", "a.*?b+", "a(b|cc)*?a", "<a>.*?b"]


@pytest.mark.parametrize("pattern", DELIMITED + OTHERS)
def test_a_lazy_terminal_ends_where_re_ends_it(pattern):
    tree = Parser(pattern, Work(), PYTHON, keeps_lazy=True).parse()
    assert (delimited_term(tree, Work()) is not None) == (pattern in DELIMITED)
    texts = [*all_texts("abc", 6), "<a>cb", "<a>bb"]
    expected = [text for text in texts if (found := re.match(pattern, text)) and found[0] == text]
    assert expected and list(filter(mw.lark(f"start: /{pattern}/").matches, texts)) == expected
