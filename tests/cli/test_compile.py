import json

import pytest

import maskwright as mw
from maskwright.cli import main

TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "7"}}


@pytest.mark.parametrize("text", ['\ufeff{"const": 7}\r\n', json.dumps(TAG), 'root ::= "7"', 'start: "7"'])
def test_a_file_is_read_as_its_kind(tmp_path, text):
    (tmp_path / "spec").write_bytes(text.encode())
    assert main(["compile", str(tmp_path / "spec"), "-o", str(tmp_path / "out")]) == 0
    grammar = mw.Grammar.from_bytes((tmp_path / "out").read_bytes())
    assert grammar.matches("7") and not grammar.matches("8")


def test_options_apply_and_the_output_may_be_a_pipe(capsysbinary):
    assert main(["compile", '{"type": "object"}', "--whitespace", "compact", "-o", "-"]) == 0
    assert capsysbinary.readouterr().out == mw.json_object(whitespace="compact").to_bytes()


def test_a_refused_spec_writes_no_file(tmp_path, capsys):
    assert main(["compile", "--regex", "(a", "-o", str(tmp_path / "out")]) == 2
    assert "--regex: " in capsys.readouterr().err and not (tmp_path / "out").exists()
