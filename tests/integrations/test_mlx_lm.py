import re

import pytest

import maskwright as mw
from maskwright.integrations.mlx_lm import GrammarProcessor
from tests.models import PERSON_SCHEMA, assert_is_person, run_example, save_tiny_model

mlx_lm = pytest.importorskip("mlx_lm", reason="mlx-lm is not installed")

PATTERN = r"é[0-9]{3}-[a-f]{2,6}"


@pytest.fixture(scope="module")
def host(tiny_model_folder):
    return mlx_lm.load(str(tiny_model_folder))


def reply_tokens(host, prompt, processor, **options):
    return [part.token for part in mlx_lm.stream_generate(*host, prompt, logits_processors=[processor], **options)]


def test_sampling_and_reuse(host, tiny_vocabulary):
    from mlx_lm.sample_utils import make_sampler

    processor = GrammarProcessor(mw.regex(PATTERN), tiny_vocabulary)
    for prompt in ("no", "no", "no and the quick brown fox", "yes"):
        tokens = reply_tokens(host, prompt, processor, sampler=make_sampler(temp=1.5))
        assert tokens[-1] == 2 and re.fullmatch(PATTERN, tiny_vocabulary.decode(tokens))


@pytest.mark.parametrize("seed", [0, 1], ids=["itself", "another model"])
def test_a_draft_model_changes_no_token(host, tiny_vocabulary, tmp_path, seed):
    draft, _ = mlx_lm.load(str(save_tiny_model(tmp_path, seed=seed)))
    processor = GrammarProcessor(mw.json_schema(PERSON_SCHEMA.read_text()), tiny_vocabulary, max_tokens=70)
    plain = reply_tokens(host, "the lazy dog", processor)
    assert reply_tokens(host, "the lazy dog", processor, draft_model=draft, num_draft_tokens=3) == plain
    assert_is_person(tiny_vocabulary.decode(plain))


def test_a_batch_with_a_processor_per_sequence(host, tiny_vocabulary):
    from mlx_lm.generate import BatchGenerator

    patterns = [PATTERN, "(yes|no){3}"]
    processors = [[GrammarProcessor(mw.regex(pattern), tiny_vocabulary)] for pattern in patterns]
    batch = BatchGenerator(host[0], stop_tokens=[[2]])
    lanes, tokens = batch.insert([[70, 71, 72], [80]], logits_processors=processors), {}
    while responses := batch.next_generated():
        for response in responses:
            tokens.setdefault(response.uid, []).append(response.token)
    batch.close()
    for lane, pattern in zip(lanes, patterns, strict=True):
        assert re.fullmatch(pattern, tiny_vocabulary.decode(tokens[lane]))


def test_the_example(tiny_model_folder):
    assert_is_person(run_example("with_mlx_lm.py", tiny_model_folder))
