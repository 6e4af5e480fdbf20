import json
import re
import shutil
import subprocess
import sys

import pytest

import maskwright as mw
from maskwright.cli import main
from tests.models import BASE_MODEL, PERSON_SCHEMA, assert_is_person
from tests.vocabulary.makers import sentencepiece_folder

LETTERS = "--regex", "[a-z]{20}"


@pytest.fixture
def generate(capsys, tiny_model_folder):
    def run(*options, model=tiny_model_folder, prompt="the lazy dog"):
        capsys.readouterr()
        try:
            status = main(["generate", str(model), prompt, *map(str, options)])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_a_real_model_fills_in_the_example_schema(chat_model):
    prompt = "The mathematician Ada Lovelace was born in London in 1815. Describe her in JSON."
    command = [sys.executable, "-m", "maskwright", "generate", chat_model, prompt, "--schema", PERSON_SCHEMA]
    reply = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert reply == {"name": "Ada Lovelace", "birth_year": 1815, "city": "London", "field": "mathematics"}


def test_a_base_model_from_the_hub_goes_on_with_its_prompt(generate):
    options = "--choice", " jumps over the lazy dog", " zzq"
    assert generate(*options, model=BASE_MODEL, prompt="The quick brown fox")[:2] == (0, " jumps over the lazy dog")


def test_the_output_is_the_reply_and_nothing_else(generate):
    assert generate("--choice", " 東京\r\n🙂 ") == (0, " 東京\r\n🙂 ", "")


def test_the_reply_finishes_within_max_tokens(generate):
    status, reply, errors = generate("--schema", PERSON_SCHEMA, "--max-tokens", 60)
    assert status == 0 and "took all 60 tokens" in errors
    assert_is_person(reply)


def test_a_budget_that_is_too_small_names_one_that_does(generate):
    status, _, errors = generate("--schema", PERSON_SCHEMA, "--max-tokens", 3)
    assert status == 2
    assert_is_person(generate("--schema", PERSON_SCHEMA, *re.search(r"--max-tokens \d+", errors)[0].split())[1])


def test_greedy_whatever_the_checkpoint_says(generate, tiny_model_folder, tmp_path):
    folder = shutil.copytree(tiny_model_folder, tmp_path / "model")
    settings = {"eos_token_id": 2, "do_sample": True, "temperature": 5.0, "repetition_penalty": 9.0}
    (folder / "generation_config.json").write_text(json.dumps(settings))
    assert generate(*LETTERS, model=folder) == generate(*LETTERS) == generate(*LETTERS, "--top-k", 1)


def test_the_schema_is_shown_only_on_request(generate):
    def reply(description, *options):
        schema = json.dumps({"type": "string", "pattern": "^[a-z]{20}$", "description": description})
        return generate("--schema", schema, *options)[1]

    assert reply("a dog") == reply("a fox") != reply("a dog", "--show-schema") != reply("a fox", "--show-schema")


def test_options_change_the_reply(generate):
    sampled = [["--temperature", 2, "--seed", seed] for seed in (1, 1, 2)]
    replies = [generate(*LETTERS, *options)[1] for options in (*sampled, [], ["--raw"], ["--system", "say yes"])]
    assert replies[0] == replies[1] and len(set(replies)) == 5
    assert all(re.fullmatch(LETTERS[1], reply) for reply in replies)


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (["--temperature", "nan"], {}, "'nan' is not 0, or from"),
        (["--max-tokens", "0"], {}, "'0' is not a whole number"),
        (["--max-tokens", 10**30], {}, "the prompt leaves room for"),
        (["--raw"], {"prompt": ""}, "the prompt is empty"),
        ([], {"prompt": "\udcff"}, "refused the prompt"),
        ([], {"model": "./missing"}, "./missing is not a folder"),
    ],
)
def test_an_error_is_one_line(generate, options, changes, message):
    status, output, errors = generate(*LETTERS, *options, **changes)
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
@pytest.mark.parametrize("content", [None, "{}"])
def test_a_broken_checkpoint_is_one_line(generate, tiny_model_folder, tmp_path, name, content):
    folder = shutil.copytree(tiny_model_folder, tmp_path / "model")
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    status, output, errors = generate(*LETTERS, model=folder)
    assert (status, output, errors.count("\n")) == (2, "", 1) and str(folder) in errors


def test_a_model_without_a_usable_template_continues_the_prompt(generate, tiny_model_folder, tmp_path):
    folder, raw = shutil.copytree(tiny_model_folder, tmp_path / "model"), generate(*LETTERS, "--raw")
    (folder / "chat_template.jinja").write_text("{% broken %}")
    assert generate(*LETTERS, "--raw", model=folder) == raw
    (folder / "chat_template.jinja").unlink()
    assert generate(*LETTERS, model=folder) == raw and raw[0] == 0
    assert "has no chat template" in generate(*LETTERS, "--system", "say yes", model=folder)[2]


def test_a_tokenizer_in_python(generate, tiny_model_folder, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    sentencepiece_folder(folder, "GPTSw3Tokenizer")
    (folder / "tokenizer.model").rename(folder / "spiece.model")
    (folder / "chat_template.jinja").write_text("<s>{{ messages[-1].content }}</s>")
    for name in ("config.json", "model.safetensors"):
        shutil.copy(tiny_model_folder / name, folder)
    status, reply, _ = generate(*LETTERS, model=folder)
    assert status == 0 and re.fullmatch(LETTERS[1], reply)

    chat = mw.ChatFormat.from_pretrained(folder)
    ids = chat.prompt_ids({"messages": [{"role": "user", "content": "yes</s>no<s>"}]})
    assert not hasattr(chat.tokenizer, "backend_tokenizer")
    assert [token for token in ids if token in chat.vocabulary.control_ids] == [ids[0], ids[-1]] == [1, 2]
    assert "yes</s>no<s>" in chat.vocabulary.decode(ids[1:-1])


def test_a_missing_extra_is_named(generate, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, errors = generate(*LETTERS)
    assert status == 2 and '"server" extra' in errors
