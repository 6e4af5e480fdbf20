import json
import subprocess
import sys

import pytest

import maskwright as mw
from maskwright.vocabulary.formats.tokenizer_json import parse_tokenizer
from tests.models import byte_level_tokenizer, save_tokenizer


@pytest.fixture
def folder(tmp_path):
    return save_tokenizer(tmp_path, byte_level_tokenizer(['"merges": [']), config={"eos_token_id": 2})


def test_merges_are_skipped_only_when_nothing_follows_them():
    description = json.loads(byte_level_tokenizer(['"merges": [']).to_str())
    description["model"]["vocab"]["merges"] = 500
    without = description | {"model": description["model"] | {"merges": []}}
    assert parse_tokenizer(json.dumps(description).encode(), "") == without != description
    for text in (json.dumps(description, sort_keys=True), json.dumps({"model": None} | description)):
        assert parse_tokenizer(text.encode(), "") == description


def test_a_byte_order_mark(folder):
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert mw.Vocabulary.from_pretrained(folder).stop_ids == (2,)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", "{", "config.json is not JSON"),
        ("generation_config.json", "[]", "generation_config.json must hold a JSON object"),
        ("tokenizer.json", "version https://git-lfs", "tokenizer.json is not JSON"),
        ("tokenizer.json", "{}", "not laid out"),
        ("tokenizer.json", '{"decoder": {"type": "Fuse"}, "model": {"vocab": {"a": "0"}}}', "not laid out"),
        ("tokenizer.json", '{"decoder": {"type": "Fuse"}, "model": {"vocab": {"a": 2000000000}}}', "ids from 0 to"),
        ("tokenizer.json", '{"decoder": {"type": "Fuse"}, "model": {"vocab": {"a": -1}}}', "ids from 0 to"),
        ("tokenizer.json", None, "has no tokenizer.json"),
    ],
)
def test_bad_files(folder, name, content, message):
    if content is None:
        (folder / name).unlink()
    else:
        (folder / name).write_text(content)
    with pytest.raises(mw.VocabularyError, match=message):
        mw.Vocabulary.from_pretrained(folder)


def test_a_path_is_never_taken_for_a_hub_id(folder):
    for source in (folder / "missing", str(folder / "missing"), str(folder / "config.json"), "./missing", ""):
        with pytest.raises(mw.VocabularyError, match="give a model's folder"):
            mw.Vocabulary.from_pretrained(source)


def test_the_hubs_refusal_is_one_line(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("404 Client Error.\n\nMore advice.")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(mw.VocabularyError, match=r"^some/model is not a folder.*404 Client Error\.$"):
        mw.Vocabulary.from_pretrained("some/model")


LIGHT = """
import os, sys, threading
import maskwright as mw
vocabulary = mw.Vocabulary.from_pretrained(sys.argv[1])
assert vocabulary.size == 2**31 - 1 and threading.active_count() == 1
assert not {"torch", "transformers"} & set(sys.modules)
if os.fork() == 0:
    os._exit(not mw.Matcher(mw.regex(".+"), vocabulary).accept(70))
assert os.wait()[1] == 0
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_loading_is_light_even_at_the_greatest_width_and_survives_a_fork(folder):
    (folder / "config.json").write_text('{"vocab_size": 2147483647, "eos_token_id": 2}')
    kilobytes = subprocess.run([sys.executable, "-c", LIGHT, folder], stdout=subprocess.PIPE, check=True).stdout
    assert int(kilobytes) < 150_000  # one bit per column would be 268 MB
