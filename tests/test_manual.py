"""Runs the manual's examples and follows its links. A page's `python` blocks run in order, in one namespace."""

import re
from pathlib import Path

import pytest

from tests.models import HUB_MODEL

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_examples(page, model=HUB_MODEL):
    namespace = {"__name__": __name__}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example.replace(HUB_MODEL, model), f"{page.name}, example {number}", "exec"), namespace)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, monkeypatch, request):
    monkeypatch.chdir(ROOT)
    if HUB_MODEL in "".join(examples(page)):
        request.getfixturevalue("chat_model")
    run_examples(page)


@pytest.mark.parametrize("name", ["families.md", "tools.md"])
def test_examples_of_chat_formats_hold_for_another_model(name, tiny_model_folder):
    run_examples(ROOT / "docs" / name, tiny_model_folder.as_posix())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
