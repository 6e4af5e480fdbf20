"""lm-evaluation-harness gets from the server what the model itself gives. `scripts/test-lm-eval` runs this."""

import json
import os
import subprocess

import pytest
import torch
import transformers

from tests.models import HUB_MODEL
from tests.server import running

pytestmark = pytest.mark.skipif("LM_EVAL" not in os.environ, reason="needs the harness; run scripts/test-lm-eval")

ROWS = [
    {"text": "The capital of France is", "choices": ["Paris", "a small green frog"], "label": 0},
    {"text": "Bees make", "choices": ["bicycles", "honey"], "label": 1},
    {"text": "One, two, three,", "choices": ["four", "café"], "label": 0},
]
TASKS = {
    "choose": {
        "output_type": "multiple_choice",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    },
    "write": {
        "output_type": "generate_until",
        "doc_to_target": "{{choices[label]}}",
        "generation_kwargs": {"until": ["."], "max_gen_toks": 6, "do_sample": False},
        "metric_list": [{"metric": "exact_match"}],
    },
}


def evaluate(url, folder):
    """The harness's samples for each task. It finds the tokenizer through the server."""
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    data = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": str(folder / "rows.jsonl")}}}
    for name, task in TASKS.items():
        described = {"task": name, "test_split": "test", "doc_to_text": "text"} | data | task
        (folder / f"{name}.yaml").write_text(json.dumps(described))
    options = {
        "--model": "local-completions",
        "--model_args": f"model=tiny,base_url={url}/v1/completions",
        "--tasks": ",".join(TASKS),
        "--include_path": folder,
        "--output_path": folder,
        "--batch_size": 4,
    }
    command = [os.environ["LM_EVAL"], "--log_samples", *(f"{name}={value}" for name, value in options.items())]
    subprocess.run(command, check=True, env=os.environ | {"HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"})
    files = {name: next(folder.rglob(f"samples_{name}_*.jsonl")) for name in TASKS}
    return {name: list(map(json.loads, file.read_text().splitlines())) for name, file in files.items()}


@torch.inference_mode()
def test_scores_and_texts_are_the_model_s(tmp_path):
    with running.in_thread(HUB_MODEL, parallel=4, precision="float32", compile_workers=1) as client:
        samples, model = evaluate(client.url, tmp_path), client.server.model
    tokenizer = transformers.AutoTokenizer.from_pretrained(HUB_MODEL)
    for row, chosen, written in zip(ROWS, samples["choose"], samples["write"], strict=True):
        prompt = tokenizer.encode(row["text"])
        for choice, (logprob, is_greedy) in zip(row["choices"], chosen["filtered_resps"], strict=True):
            ids = torch.tensor(tokenizer.encode(f"{row['text']} {choice}"))
            scores, wanted = model(ids[None]).logits[0, len(prompt) - 1 : -1].log_softmax(-1), ids[len(prompt) :]
            assert float(logprob) == pytest.approx(scores.gather(1, wanted[:, None]).sum().item(), abs=1e-3)
            assert str(is_greedy) == str(scores.argmax(-1).equal(wanted))
        greedy = model.generate(torch.tensor([prompt]), max_new_tokens=6, do_sample=False)[0, len(prompt) :]
        assert written["filtered_resps"] == [tokenizer.decode(greedy, skip_special_tokens=True).partition(".")[0]]
