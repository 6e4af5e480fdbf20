"""`generate --input`, `--output` and `--explain`."""

import json
import shutil

import pytest

from maskwright.cli import main
from maskwright.cli.generate.lines import read_lines
from maskwright.cli.generate.records import Run, claim, digest_of_model, encode, progress_of
from maskwright.cli.spec import UsageError
from tests.models import save_tiny_model

LETTERS = "--regex", "[a-z]{3,9}", "--max-tokens", 6
PROMPTS = ["the lazy dog", "yes or no", "café in 東京"]
TEXT = "\n".join(PROMPTS) + "\n"
NESTED = """
from __future__ import annotations
import pydantic

class Outer(pydantic.BaseModel):
    a: Inner

class Inner(pydantic.BaseModel):
    up: bool

    @pydantic.field_validator("up")
    def judge(cls, up):
        return VERDICT
"""


@pytest.fixture
def generate(capsys, tiny_model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(TEXT, encoding="utf-8")

    def run(*options, model=tiny_model_folder):
        capsys.readouterr()
        return main(["generate", str(model), *map(str, options)]), *capsys.readouterr()

    return run


def parsed(output):
    return list(map(json.loads, output.splitlines()))


def lines_of(tmp_path, name, content, form=None):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_lines(str(tmp_path / name), form)


@pytest.mark.parametrize("name", ["in.txt", "in.jsonl", "text", "json"])
def test_marks_line_ends_and_blank_lines_change_nothing(tmp_path, name):
    lines = list(map(json.dumps, PROMPTS)) if "json" in name else PROMPTS
    for content in (
        "\n".join(lines),
        "\ufeff" + " \r\n".join(lines) + "\r\n",
        "\n" + "\n \t\n\ufeff".join(lines) + "\n\n",
    ):
        assert [(line.prompt, line.error) for line in lines_of(tmp_path, name, content)] == [(p, "") for p in PROMPTS]


def test_text_is_taken_as_it_is(tmp_path):
    for prompt in ('"Quoted," she said', "[1] A note", "a\u2028b\x0c c", "{x} is a set"):
        assert [line.prompt for line in lines_of(tmp_path, "in", prompt)] == [prompt]
    assert lines_of(tmp_path, "in.jsonl", '{"a": 1}', "text")[0].prompt == '{"a": 1}'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"prompt": "a"', "not JSON"),
        (b'"caf\xe9"', "not UTF-8"),
        ('"a"'.encode("utf-16-le"), "not UTF-8"),
        (b"7", "must be a string"),
        (b'["a", "b"]', "each prompt on a line of its own"),
        (b'[{"prompt": "a"}]', "each prompt on a line of its own"),
        (b'{"text": "a"}', "must be a string"),
        (b'{"id": 1, "prompt": " "}', "prompt is empty"),
        (b'{"prompt": "a", "messages": []}', "either"),
        (b'{"prompt": "a", "max_tokens": 5}', '"max_tokens" cannot be set for one line'),
    ],
)
def test_a_bad_line_keeps_its_number(tmp_path, content, message):
    first, bad, last = lines_of(tmp_path, "in.jsonl", b'"a"\n\n' + content + b'\n"b"')
    assert (first.error, bad.number, last.prompt) == ("", 3, "b") and message in bad.error


def test_a_null_is_an_empty_cell(tmp_path):
    (line,) = lines_of(tmp_path, "in.jsonl", '{"prompt": "a", "messages": null, "system": null}')
    assert (line.prompt, line.error) == ("a", "")


def test_a_table_is_not_taken_for_prompts(tmp_path):
    with pytest.raises(UsageError, match="csv files are not read"):
        lines_of(tmp_path, "in.CSV", "id,prompt\n1,dog")
    assert lines_of(tmp_path, "in.csv", "dog", "text")[0].prompt == "dog"


@pytest.mark.parametrize("name", ["app/models.py", "app.models.Person", "app/models:Person", "models:list[Person]"])
def test_a_type_that_is_named_wrongly(generate, name):
    assert "name a Python type as package.module:Type" in generate("dog", "--schema", name)[2]


def test_a_likely_mistake_is_reported(generate):
    status, _, errors = generate("dog", "--schema", '{"const": 1, "maxLenght": 1}')
    assert status == 0 and errors.startswith("maskwright: warning: #/maxLenght: ")


def test_one_json_document_is_refused(tmp_path):
    with pytest.raises(UsageError, match="one JSON value on several lines"):
        lines_of(tmp_path, "in.json", json.dumps(PROMPTS, indent=1))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_refused_as_a_whole(tmp_path, encoding):
    with pytest.raises(UsageError, match="is UTF-16; save the file as UTF-8"):
        lines_of(tmp_path, "in.txt", ("\ufeff" + TEXT).encode(encoding))


def test_a_record_is_one_line_and_keeps_its_numbers():
    line = encode(0, '{\n "a b": 0.10000000000000000001, "c": "\u2028"}', {"id": "\ud800"}, Run(*"abcd")).decode()
    assert len(line.splitlines()) == 1 and '{"a b":0.10000000000000000001,' in line
    assert json.loads(line)["output"]["c"] == "\u2028" and json.loads(line)["id"] == "\ud800"


def test_a_file_that_is_cut_anywhere_keeps_its_whole_records(tmp_path):
    run, path = Run(*"abcd"), tmp_path / "out.jsonl"
    whole = b"".join(encode(index, '"東京"', {}, run) for index in range(2))
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        assert progress_of(path, run) == (whole[:size].count(b"\n"), 0, whole[:size].rfind(b"\n") + 1)
    path.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n\r\n"))
    assert progress_of(path, run).records == 2
    first, second = whole.splitlines(keepends=True)
    for kept in (b"", first):
        path.write_bytes(kept + bytes(40))
        assert progress_of(path, run).size == len(kept)
    for foreign in (
        first + b"my notes\n",
        b"my notes",
        b'{"prompt": "a"}\n',
        second,
        first + b"torn\n" + second,
        first + first,
        whole.replace(b"\n", b"\r"),
    ):
        path.write_bytes(foreign)
        with pytest.raises(UsageError, match="is not a record of this run"):
            progress_of(path, run)


def test_each_line_gets_the_reply_that_it_gets_alone(generate):
    options = *LETTERS, "--temperature", 1, "--seed", 5
    status, output, errors = generate("--input", "in.txt", "--parallel", 2, *options)
    assert (status, errors) == (0, "")
    assert [(record["index"], record["output"]) for record in parsed(output)] == [
        (index, generate(*options, prompt)[1]) for index, prompt in enumerate(PROMPTS)
    ]


def test_a_record_is_written_before_the_last_prompt_is_prepared(generate, tmp_path, monkeypatch):
    from maskwright.cli.generate.writer import Writer

    sizes, prepare = [], Writer.sequence

    def spy(writer, prompt):
        sizes.append((tmp_path / "out.jsonl").stat().st_size)
        return prepare(writer, prompt)

    monkeypatch.setattr(Writer, "sequence", spy)
    assert generate("--input", "in.txt", "--output", "out.jsonl", "--parallel", 1, *LETTERS)[0] == 0
    assert sizes[0] == 0 < sizes[-1]


def test_bad_lines_are_reported_and_the_others_answered(generate, tmp_path):
    messages = [{"role": "user", "content": "dog"}]
    lines = [{"id": "a", "index": 9, "prompt": "dog"}, "dog " * 5000, [{"role": "nobody"}], {"messages": messages}]
    (tmp_path / "in.jsonl").write_text("{oops\n\n" + "\n".join(map(json.dumps, lines)))
    status, output, errors = generate("--input", "in.jsonl", "--schema", '{"const": {"a": [1]}}', "--max-tokens", 20)
    records = parsed(output)
    assert status == 1 and [record.get("line") for record in records] == [1, None, 4, 5, None]
    assert [records[1][key] for key in ("index", "id", "input_index", "output")] == [1, "a", 9, {"a": [1]}]
    assert records[4]["output"] == {"a": [1]}
    assert all(f"in.jsonl: line {number}: " in errors for number in (1, 4, 5)) and "3 of 5 lines failed" in errors


def test_resuming(generate, tmp_path, tiny_model_folder, monkeypatch):
    options, path = ("--input", "in.txt", "--output", "out.jsonl", *LETTERS), tmp_path / "out.jsonl"
    assert generate(*options) == (0, "", "")
    first, second, third = path.read_bytes().splitlines(keepends=True)
    marked = first.replace(b'"output": "', b'"output": "kept ')
    path.write_bytes(marked + second[:20])
    (tmp_path / "in.txt").write_bytes(("\ufeff" + TEXT.replace("\n", "\r\n\r\n")).encode())
    moved = shutil.copytree(tiny_model_folder, tmp_path / "moved")
    assert generate(*options, model=moved) == (0, "", "maskwright: out.jsonl has 1 of 3 replies already\n")
    assert path.read_bytes() == marked + second + third

    monkeypatch.setattr("maskwright.decoding.checkpoint.Checkpoint.load", None)
    assert generate(*options)[0] == 0
    path.write_bytes(first + second[:20])
    (tmp_path / "other.txt").write_text(TEXT.replace("dog", "fox"), encoding="utf-8")
    for changed, more, model in [
        ("input", ["--input", "other.txt"], moved),
        ("spec", ["--regex", "[a-z]{4}"], moved),
        ("options", ["--system", "say yes"], moved),
        ("options", ["--precision", "bfloat16"], moved),
        ("model", [], None),
    ]:
        status, _, errors = generate(*options, *more, model=model or save_tiny_model(moved, seed=1))
        assert status == 2 and f"the {changed} changed since out.jsonl was begun" in errors
    assert path.read_bytes() == first + second[:20]


def test_a_second_run_keeps_off_a_file_that_is_being_written(generate, tmp_path):
    with open("out.jsonl", "ab", buffering=0) as file:
        claim(file)
        file.write(b'{"index": 0')
        status, _, errors = generate("--input", "in.txt", "--output", "out.jsonl", *LETTERS)
    assert status == 2 and "another run is writing out.jsonl" in errors
    assert (tmp_path / "out.jsonl").read_bytes() == b'{"index": 0'


def test_a_changed_validator_of_an_inner_type_is_not_resumed(generate, tmp_path):
    def run(verdict):
        (tmp_path / "types.py").write_text(NESTED.replace("VERDICT", verdict))
        return generate("--input", "in.txt", "--output", "out.jsonl", "--schema", "types.py:Outer", "--max-tokens", 30)

    assert run("up")[0] == run("up")[0] == 0
    status, _, errors = run("not up")
    assert status == 2 and "the spec changed" in errors


@pytest.mark.parametrize("name", ["vocab.json", "merges.txt", "chat_template.json", "special_tokens_map.json"])
def test_each_file_of_a_tokenizer_counts(tmp_path, name):
    before = digest_of_model(str(tmp_path), None)
    (tmp_path / name).write_text("{}")
    assert digest_of_model(str(tmp_path), None) != before


def test_a_module_that_exits_is_an_error(generate, tmp_path):
    (tmp_path / "script.py").write_text("raise SystemExit(0)")
    status, _, errors = generate("dog", "--schema", "script.py:Type")
    assert status == 2 and "SystemExit" in errors


def test_an_interrupt_leaves_whole_records_to_resume_from(generate, tmp_path, monkeypatch):
    from maskwright.decoding.lanes import Lanes

    options, path, step = ("--input", "in.txt", "--parallel", 1, *LETTERS), tmp_path / "out.jsonl", Lanes.step

    def interrupted(lanes, turnover):
        if path.stat().st_size:
            raise KeyboardInterrupt
        return step(lanes, turnover)

    with monkeypatch.context() as patch:
        patch.setattr(Lanes, "step", interrupted)
        assert generate(*options, "--output", path) == (130, "", "")
    assert len(parsed(path.read_text())) == 1
    assert generate(*options, "--output", path)[0] == 0
    assert path.read_text() == generate(*options)[1]


def test_a_types_validators_have_their_say(generate, tmp_path):
    module = "import pydantic, typing\nNever = typing.Annotated[bool, pydantic.AfterValidator(lambda _: int('no'))]"
    (tmp_path / "picky.py").write_text(module)
    status, _, errors = generate("dog", "--schema", "picky:Never")
    assert status == 2 and "the type refuses the reply" in errors
    assert "the type refuses" in parsed(generate("--input", "in.txt", "--schema", "picky:Never")[1])[2]["error"]


def test_explain(generate, tiny_model, tiny_tokenizer):
    options = "--raw", "--schema", '{"enum": ["red", "blue"]}'
    _, reply, report = generate("dog", *options, "--explain")
    chances = tiny_model(**tiny_tokenizer("dog", return_tensors="pt")).logits[0, -1].softmax(-1)
    wanted = json.dumps(tiny_tokenizer.decode(chances.argmax()), ensure_ascii=False)
    assert reply == generate("dog", *options)[1]
    assert f"token 1, at the start\n  wanted {wanted} ({chances.max():.1%}), wrote " in report
    assert ': expected one of "red", "blue"\n' in report and "wrote the end: expected the end of the text\n" in report
    assert report.splitlines()[-1].startswith("The grammar removed 9")

    record = parsed(generate("--input", "in.txt", "--regex", "(?s).*", "--max-tokens", 2, "--explain")[1])[0]
    assert record["steered"] and record["overrides"][-1]["reason"] == "the reply had to finish within 2 tokens"
    assert 0.4 < record["removed"] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either a PROMPT or --input"),
        (["dog", "--input", "in.txt"], "either a PROMPT or --input"),
        (["dog", "--output", "out.jsonl"], "only with --input"),
        (["dog", "--show-schema"], "only with --schema"),
        (["--input", "missing.txt"], "missing.txt: No such file"),
        (["--input", "in.txt", "--output", "in.txt"], "line 1 of in.txt is not a record"),
        (["--input", "in.txt", "--output", "no/folder"], "No such file"),
        (["--input", "in.txt", "--max-tokens", 4096], "lower --max-tokens"),
    ],
)
def test_an_error_is_one_line(generate, tmp_path, options, message):
    status, output, errors = generate(*LETTERS, *options)
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors
    assert (tmp_path / "in.txt").read_text(encoding="utf-8") == TEXT
