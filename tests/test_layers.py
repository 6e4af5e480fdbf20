"""Each layer imports only those above it, and the package itself stays light."""

import ast
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "maskwright"
LAYERS = [
    {"collector", "errors", "limits", "extras", "_core", "_apply"},
    {"vocabulary", "work"},
    {"grammar"},
    {"frontends"},
    {"masks", "worker"},
    {"children"},
    {"chat", "pool"},
    {"decoding"},
    {"integrations", "model", "server"},
    {"cli"},
    {"__init__", "__main__"},
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which this test cannot place"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for module in modules:
            package, part, *_ = [*module.split("."), "__init__"]
            if package == "maskwright":
                yield part if part in RANKS else "__init__"


def test_imports_follow_the_layers():
    edges = {
        (path.relative_to(SOURCE).parts[0].removesuffix(".py"), part, path.name)
        for path in SOURCE.rglob("*.py")
        for part in imported_parts(path)
    }
    assert ("grammar", "vocabulary", "matcher.py") in edges
    allowed = {(user, part) for user in RANKS for part in RANKS if RANKS[part] < RANKS[user] or part == user}
    assert [edge for edge in edges if edge[:2] not in allowed and edge[1] != "errors"] == []


def test_the_stages_of_the_core_include_only_those_before_them():
    stages = ["base", "text", "tokens", "parse", "budget", "guess", "match"]
    native = SOURCE.parents[1] / "native"
    for rank, stage in enumerate(stages):
        text = "".join(path.read_text(encoding="utf-8") for path in (native / stage).iterdir())
        assert stage in (included := set(re.findall(r'#include ["<](\w+)/', text)))
        assert included <= set(stages[: rank + 1]) and "Python.h" not in text


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, maskwright; print(*{'torch', 'transformers', 'fastapi', 'pydantic'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
