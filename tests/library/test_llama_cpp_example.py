"""The C++ example, against the llama.cpp that is installed under the folder LLAMA_CPP_PREFIX."""

import os
import re
import subprocess

import pytest

import maskwright as mw
from tests.gguf_models import TOKENIZERS, write_model
from tests.library.programs import build, run
from tests.models import EXAMPLES, PERSON_SCHEMA, assert_is_person

PREFIX = os.environ.get("LLAMA_CPP_PREFIX")
pytestmark = pytest.mark.skipif(not PREFIX, reason="LLAMA_CPP_PREFIX does not name an install of llama.cpp")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    # Its libraries may need a newer C++ library than the compiler's, which they find at run time.
    flags = f"-isystem{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-Wl,--allow-shlib-undefined"
    return build(EXAMPLES / "with_llama_cpp.cpp", tmp_path_factory.mktemp("example"), *flags, "-lllama", "-lggml")


@pytest.fixture(params=list(TOKENIZERS))
def command(request, program, tmp_path):
    def command(grammar, max_tokens):
        (tmp_path / "grammar").write_bytes(grammar.to_bytes())
        return program, model, tmp_path / "grammar", "no", str(max_tokens)

    model = write_model(tmp_path / "model.gguf", request.param)
    return command


def test_replies_follow_the_grammar_and_end_in_time(command):
    assert_is_person(run(*command(mw.json_schema(PERSON_SCHEMA.read_text()), 90)))
    assert re.fullmatch("é[a-z ]{3,200};", run(*command(mw.regex("é[a-z ]{3,200};"), 9)))
    failed = subprocess.run(command(mw.regex("7{20}"), 3), capture_output=True, text=True)
    assert failed.returncode == 1 and "21 would do" in failed.stderr
