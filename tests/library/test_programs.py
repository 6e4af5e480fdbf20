"""Plain C programs, in processes that have no Python. MASKWRIGHT_FUZZ_ROUNDS makes the fuzzing longer."""

import os
import re
import sys

import pytest

import maskwright as mw
from maskwright.cli import main
from maskwright.cli.library import PLACES
from tests.library.programs import HERE, STORED, build, run
from tests.models import EXAMPLES, PERSON_SCHEMA, assert_is_person

TAG = {
    "type": "triggered_tags",
    "triggers": ["<go>"],
    "tags": [{"type": "tag", "begin": "<go>", "content": {"type": "any_text", "max_tokens": 4}, "end": "</s>"}],
}
PAIRS = [{"required": [key]} for key in "ab"], [{"required": [key]} for key in "cd"]
SMALL = [
    ("regex", r"(?!ab)[a-cé]{2,9}(\d|x+)?"),
    ("choice", ["yes", "né", ""]),
    ("ebnf", 'root ::= "(" root ")" | root "a"{2,5} | "b"?'),
    ("lark", 'start: (<go> | <[^0-250]>) w* "!"\nw[capture, max_tokens=3]: /[ab]+/'),
    ("structural_tag", TAG),
    ("json_schema", {"type": "number", "minimum": -1.5, "maximum": 70, "multipleOf": 0.5, "not": {"multipleOf": 3}}),
    ("json_schema", {"type": "object", "patternProperties": {"^a": {"const": 1}}, "minProperties": 2}),
    (
        "json_schema",
        {
            "type": "object",
            "additionalProperties": False,
            "properties": {key: {"const": 1} for key in "abcd"},
            "allOf": [{"oneOf": pair} for pair in PAIRS],
        },
    ),
    (
        "json_schema",
        {"type": "array", "uniqueItems": True, "minItems": 2, "items": {"type": "array", "items": {"type": "boolean"}}},
    ),
]


def test_the_interface(tmp_path):
    assert run(build(HERE / "check.c", tmp_path), STORED / "schema.1.mwg").startswith("masks ")


def test_damaged_grammars_are_refused_or_run(tmp_path):
    seeds = [*STORED.glob("*.mwg")]
    for number, (kind, spec) in enumerate(SMALL):
        seeds.append(tmp_path / f"{number}.mwg")
        seeds[-1].write_bytes(mw.compile(kind, spec, **{"whitespace": "compact"} if "json" in kind else {}).to_bytes())
    rounds = int(os.environ.get("MASKWRIGHT_FUZZ_ROUNDS", 3000))
    loaded = int(run(build(HERE / "fuzz.c", tmp_path), rounds, rounds, *sorted(seeds)))
    assert rounds / 20 < loaded < rounds / 2


def test_the_example_builds_with_the_cmake_package(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(example C)\nfind_package(maskwright 0.1 REQUIRED)\n"
        f'add_executable(example "{EXAMPLES / "stored_grammar.c"}")\n'
        "target_link_libraries(example maskwright::maskwright)\n"
    )
    plain = os.environ | {"LD_PRELOAD": ""}
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-Dmaskwright_DIR={PLACES['cmake']}", env=plain)
    run("cmake", "--build", tmp_path / "build", env=plain)
    assert main(["compile", str(PERSON_SCHEMA), "-o", str(tmp_path / "person.mwg")]) == 0
    assert_is_person(run(tmp_path / "build" / "example", tmp_path / "person.mwg"))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF files")
def test_the_libraries_export_only_their_own_names_and_need_no_python():
    def exports(name):
        return set(run("nm", "--dynamic", "--defined-only", "--just-symbols", PLACES[name]).split())

    assert exports("library") == set(re.findall(r"^\w.* (mw_\w+)\(", PLACES["header"].read_text(), re.MULTILINE))
    names = "open close words compile free matcher matcher_free accept rollback terminated fill drafts"
    assert exports("tfgrammar") == {
        f"tfg_{name}" for name in f"{names} budget budget_status budget_ready compiling".split()
    }
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", PLACES["library"]))
    assert "libc.so.6" in needed and not any("python" in name for name in needed)


def test_the_command_prints_the_places(capsys):
    assert main(["library", "--tfgrammar"]) == 0
    assert capsys.readouterr().out == f"{PLACES['tfgrammar']}\n"
    assert main(["library"]) == 0
    paths = [line.split(maxsplit=1)[1] for line in capsys.readouterr().out.splitlines()]
    assert len(paths) == 5 and all(map(os.path.exists, paths))
