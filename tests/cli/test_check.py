import os
import subprocess
import sys

import pytest

from maskwright.cli import main
from tests.models import PERSON_SCHEMA, byte_level_tokenizer, save_tokenizer

PERSON = '{"name": "Ada", "birth_year": 1815, "city": "London", "field": "mathematics"}'
PAIR = '{"properties": {"a": {"type": "integer"}, "b": {"type": "null"}}, "required": ["a", "b"], "type": "object"}'
TAG = '{"type": "structural_tag", "format": {"type": "const_string", "value": "ab"}}'


@pytest.fixture
def check(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        """Each NAME_SUFFIX=content is first written as NAME.SUFFIX."""
        for name, content in files.items():
            (tmp_path / name.replace("_", ".")).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            status = main(["check", *map(str, arguments)])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_a_spec_alone(check):
    assert check("--schema", PERSON_SCHEMA) == check(PERSON_SCHEMA) == (0, "The spec compiles.\n", "")


@pytest.mark.parametrize(
    ("spec", "good", "bad"),
    [
        (["--schema", PERSON_SCHEMA], PERSON, PERSON.replace("1815", "815")),
        (["--json-object"], '{"a": []}', "[]"),
        (["--regex", "a*"], "", "b"),
        (["--choice", "yes", "no", "--choice", "maybe so"], "maybe so", "maybe"),
        (["--structural-tag", TAG], "ab", "a"),
        (["--schema", PAIR], '{"a":1,"b":null}', '{"b":null,"a":1}'),
        (["--schema", PAIR, "--key-order", "any"], '{"b":null,"a":1}', '{"b":null}'),
        (["--schema", PAIR, "--whitespace", "compact"], '{"a":1,"b":null}', '{"a": 1,"b":null}'),
        (["--schema", PAIR, "--whitespace", "1"], '{\n "a": 1,\n "b": null\n}', '{"a": 1, "b": null}'),
        (["--schema", PAIR, "--close-objects"], '{"a":1,"b":null}', '{"a":1,"b":null,"c":1}'),
        (
            ["--structural-tag", f'{{"json_schema": {PAIR}}}', "--close-objects"],
            '{"a":1,"b":null}',
            '{"a":1,"b":null,"c":1}',
        ),
        (["--regex", r"\d", "--dialect", "ecma"], "1", "٣"),
        (["--regex", r"\d[a-c&&b-d]", "--dialect", "rust"], "٣b", "٣&"),
    ],
)
def test_each_spec_and_option(check, spec, good, bad):
    assert check(*spec, "--text", good) == (0, "The text matches.\n", "")
    assert check(*spec, "--text", bad)[0] == 1


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("spec.json", '{\n  "const": 12\n}\n', ["--schema"]),
        ("spec.gbnf", '# digits\nroot ::= one "2"\none ::= "1"\n', ["--grammar"]),
        ("spec.txt", 'top ::= "12"\n', ["--start", "top", "--grammar"]),
        ("spec.txt", 'start: "1" "2"\n', ["--grammar"]),
        ("spec.lark", 'start: ONE "2"\nONE: "1"\n', ["--grammar"]),
        ("spec.txt", 'top: "12"\n', ["--dialect", "lark", "--start", "top", "--grammar"]),
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_spec_and_text_files(check, name, content, options, windows):
    files = {name.replace(".", "_"): content, "reply_txt": "12\n\n"}
    if windows:
        files = {name: "\ufeff" + content.replace("\n", "\r\n") for name, content in files.items()}
    assert check(*options, name, "--text-file", "reply.txt", **files) == (0, "The text matches.\n", "")


def test_a_python_type_unless_a_file_has_its_name(check, tmp_path):
    module = "import pydantic\nprint('loaded')\nclass Car(pydantic.BaseModel):\n    seats: int\nSEATS = 4"
    for name in ("garage:Car", "./garage.py:Car"):
        assert check("--schema", name, "--text", '{"seats": 4}', garage_py=module)[:2] == (0, "The text matches.\n")
    assert 'missing key "seats"' in check("--schema", "garage:Car", "--text", "{}")[1]
    for name, cause in [
        ("garage:Bus", "no attribute 'Bus'"),
        ("depot:Car", "No module"),
        ("garage:SEATS", "name a type"),
    ]:
        status, _, errors = check("--schema", name)
        assert status == 2 and cause in errors
    (tmp_path / "garage:Car").write_text('{"const": 1}')
    assert check("--schema", "garage:Car", "--text", "1")[0] == 0


def test_documents(check):
    options = "--schema", '{"$ref": "urn:example:one"}', "--documents", "urn:example:one=one.json"
    assert check(*options, "--text", "1", one_json='{"const": 1}')[0] == 0
    assert check(*options, "--text", "2")[0] == 1


def test_ids_and_counts_are_checked_with_a_models_vocabulary(check, tmp_path):
    tokenizer = byte_level_tokenizer(["<mark>"])
    save_tokenizer(tmp_path, tokenizer, config={"eos_token_id": 0})
    files = {
        "named_lark": "start: <mark>",
        "missing_lark": "start: <gone>",
        "numbered_lark": f"start: <[{tokenizer.token_to_id('<mark>')}]>",
        "counted_lark": "start: word\nword[max_tokens=2]: /[A-Z]+/",
    }
    assert check("--grammar", "named.lark", "--text", "<mark>", **files)[0] == 0
    for name, good, bad in [("numbered.lark", "<mark>", "a"), ("counted.lark", "QZ", "QZQ")]:
        assert check("--grammar", name)[0] == 0
        status, _, errors = check("--grammar", name, "--text", good)
        assert status == 2 and "pass --model" in errors
        assert [check("--grammar", name, "--model", ".", "--text", text)[0] for text in (good, bad)] == [0, 1]
    status, _, errors = check("--grammar", "missing.lark", "--model", ".")
    assert status == 2 and "<gone>" in errors


def test_what_is_relaxed_is_reported(check):
    schema = r'{"type": "string", "pattern": "(a+)\\1"}'
    assert check("--schema", schema)[0] == 2
    status, _, errors = check("--schema", schema, "--on-unsupported", "relax")
    assert status == 0 and errors.startswith("maskwright: not enforced: #/pattern")
    status, _, errors = check("--structural-tag", f'{{"json_schema": {schema}}}', "--on-unsupported", "relax")
    assert status == 0 and errors.startswith("maskwright: not enforced: #/json_schema/pattern")


@pytest.mark.parametrize(
    ("pattern", "text", "report"),
    [
        (
            "a\n[0-9_]+",
            "a\n12x4",
            "line 2, column 3: found 'x'; expected '0' to '9', '_' or the end of the text\n  12x4\n    ^",
        ),
        ("東\t(é|x)", "東\tè", "line 1, column 3: found 'è'; expected 'x' or a non-ASCII character\n  東\\tè\n      ^"),
        ("ab", "a", 'line 1, column 2: the text ends too soon; expected "ab"\n  a\n   ^'),
        (
            "[ !#-~]",
            '"',
            "line 1, column 1: found '\"'; expected a printable ASCII character other than '\"'\n  \"\n  ^",
        ),
        (
            "a*",
            "a" * 99 + "b" * 99,
            "line 1, column 100: found 'b'; expected 'a' or the end of the text\n"
            f"  ...{'a' * 60}{'b' * 60}...\n  {' ' * 63}^",
        ),
    ],
)
def test_the_report(check, pattern, text, report):
    assert check("--regex", pattern, "--text", text) == (1, report + "\n", "")


def test_the_report_names_the_key(check):
    report = check("--schema", PERSON_SCHEMA, "--text", PERSON.replace('"city": "London", ', ""))[1]
    assert report.startswith('line 1, column 38: missing key "city"\n')


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one of the arguments SPEC --schema"),
        (["--regex", "a", "--choice", "a"], "not allowed with"),
        (["--regex", "a(b"], "--regex: column"),
        (["--regex", "a", "--key-order", "any"], "--key-order has an effect only with --schema"),
        (["--regex", "a", "--dialect", "lark"], "with --regex, --dialect must be one of python, ecma, rust"),
        (["--grammar", "broken.json", "--dialect", "rust"], "must be one of ebnf, lark"),
        (["--choice", "a", "--close-objects"], "only with --schema or --structural-tag"),
        (["--schema", "missing.json"], "missing.json: No such file"),
        (["--schema", "."], ".: Is a directory"),
        (["--schema", "latin.json"], "latin.json: byte 12 is not UTF-8"),
        (["--schema", "broken.json"], "broken.json: "),
        (["--schema", "false"], "--schema: "),
        (["--schema", "true", "--whitespace", "wide"], "'wide' is not flexible"),
        (["--schema", "true", "--documents", "broken.json"], "URI=FILE"),
        (["--schema", "true", "--documents", "urn:a=broken.json"], "broken.json is not JSON"),
        (["--grammar", "broken.json"], "broken.json: line 1"),
    ],
)
def test_an_error_is_one_line(check, arguments, message):
    status, output, errors = check(*arguments, latin_json=b'{"const": "\xe9"}', broken_json='{"type": ')
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors


def test_as_a_module_with_standard_input_and_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "maskwright", "check", "--regex", "é", "--text-file", "-"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input="é東\n", capture_output=True, encoding="utf-8", env=narrow)
    assert done.returncode == 1 and done.stdout.startswith(r"line 1, column 2: found '\u6771'")
    assert "torch" not in done.stderr and "maskwright.cli" in done.stderr


def test_a_reader_that_has_left_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "maskwright", "check", "--regex", "a"]
    with open(writer, "wb") as output:
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_warnings_leave_the_status_as_it_is(check):
    schema = '{"type": "integer", "maximun": 3}'
    warning = 'maskwright: warning: #/maximun: "maximun" is no keyword, and is ignored; did you mean "maximum"?\n'
    assert check("--schema", schema, "--text", "4") == (0, "The text matches.\n", warning)
    assert check("--schema", schema, "--text", "a")[::2] == (1, warning)


def test_a_warning_explains_a_refusal(check):
    status, _, error = check("--grammar", "a.gbnf", a_gbnf='root ::= "(" root ")"')
    assert status == 2 and "line 1, column 1: the rule 'root' can never finish" in error
