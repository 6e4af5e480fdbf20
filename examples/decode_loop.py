"""A bare greedy decode loop with batching, drafts and vocabulary shards: python examples/decode_loop.py [MODEL]

To stay short it keeps no key-value cache, and one process plays every rank.
"""

import sys
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw

MAX_DRAFT = 8


def draw(logits, mask, shards):
    """Each rank masks its own columns with its own words, and offers its best. The best offer wins."""
    offers = [
        mw.apply_mask(logits[:, shard.columns], shard.words(mask), shard.offset, local=True).max(dim=1)
        for shard in shards
    ]
    tokens = torch.stack([offer.indices + shard.offset for offer, shard in zip(offers, shards, strict=True)])
    winners = torch.stack([offer.values for offer in offers]).argmax(dim=0, keepdim=True)
    return tokens.gather(0, winners)[0].tolist()


@torch.inference_mode()
def decode(model, prompts, matchers, shards):
    """Runs until every matcher has stopped. Returns the number of forward passes."""
    mask, passes = mw.allocate_mask(len(prompts) * (MAX_DRAFT + 1), matchers[0].vocabulary.size), 0
    while running := [pair for pair in zip(prompts, matchers, strict=True) if not pair[1].is_stopped]:
        # Any proposer will do here, such as a small model. The matcher's own guess takes microseconds.
        drafts = [matcher.guess_tokens(MAX_DRAFT) for _, matcher in running]
        inputs, wanted, firsts = [], [], []
        for lane, ((prompt, matcher), draft) in enumerate(zip(running, drafts, strict=True)):
            firsts.append(len(wanted))
            del draft[matcher.fill_draft_masks(draft, mask, row=len(wanted)) :]  # keep its legal start
            sequence = prompt + matcher.tokens
            inputs.append(torch.tensor(sequence + draft))
            wanted += [(lane, len(sequence) - 1 + place) for place in range(len(draft) + 1)]

        logits = model(pad_sequence(inputs, batch_first=True), use_cache=False).logits
        drawn = draw(torch.stack([logits[place] for place in wanted]), mask, shards)
        passes += 1

        for (_, matcher), draft, first in zip(running, drafts, firsts, strict=True):
            for token, guess in zip(drawn[first:], [*draft, None], strict=False):
                matcher.accept(token)
                if token != guess:  # The later rows assumed the guess.
                    break
    return passes


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer, vocabulary = AutoTokenizer.from_pretrained(name), mw.Vocabulary.from_pretrained(name)
    person = mw.json_schema(Path(__file__).with_name("person.schema.json").read_text(), whitespace="compact")
    requests = {
        "The mathematician Ada Lovelace was born in London in 1815. Describe her in JSON.": person,
        "What is the capital of France?": mw.regex(r"The capital of France is (Paris|Rome)\."),
    }
    chats = [[{"role": "user", "content": prompt}] for prompt in requests]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    matchers = [mw.Matcher(grammar, vocabulary, max_tokens=80) for grammar in requests.values()]
    passes = decode(model, prompts, matchers, mw.Shard.split(vocabulary.size, ranks=5))
    for matcher in matchers:
        print(vocabulary.decode(matcher.tokens))
    print(f"{len(matchers[0].tokens)} tokens in {passes} forward passes", file=sys.stderr)
