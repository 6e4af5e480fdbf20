"""What evaluation tools and other servers' clients ask of the two completion routes."""

import openai
import pytest
import torch

from tests.server.bodies import TOOLS, ask, lookup
from tests.server.running import COMPLETIONS

GREEDY = {"model": "tiny", "temperature": 0}
STOP = 2


@pytest.fixture(scope="module")
def client(omni):
    with openai.OpenAI(base_url=f"{omni.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def token(omni, text):
    (only,) = omni.whole({"prompt": text}, "/tokenize")["tokens"]
    return only


def text_of(omni, **fields):
    return omni.whole(ask(max_tokens=3) | fields)["choices"][0]["message"]["content"]


def test_echo_scores_each_prompt_as_the_model_does(client, omni):
    prompts = [[40, 50, 60, 70], [90, 80]]
    reply = client.completions.create(**GREEDY, prompt=prompts, echo=True, logprobs=1, max_tokens=1)
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (6, 2)
    for choice, prompt in zip(reply.choices, prompts, strict=True):
        with torch.inference_mode():
            scores = omni.server.model(input_ids=torch.tensor([prompt]), use_cache=False).logits[0].log_softmax(-1)
        expected = [scores[place, each].item() for place, each in enumerate(prompt[1:])] + [scores[-1].max().item()]
        first, *given = choice.logprobs.token_logprobs
        assert first is None and given == pytest.approx(expected, abs=1e-4)
        best = [max(top.values()) for top in choice.logprobs.top_logprobs[1:]]
        assert best == pytest.approx(scores.amax(-1).tolist(), abs=1e-4)


def test_echo_keeps_a_place_for_a_stop_token(client):
    reply = client.completions.create(
        **GREEDY, prompt="ab", echo=True, logprobs=0, max_tokens=1, logit_bias={STOP: 100}
    )
    assert (reply.choices[0].text, len(reply.choices[0].logprobs.token_logprobs)) == ("ab", 3)


def test_a_prompt_s_token_that_the_model_rules_out_has_a_finite_score(client, omni):
    def rule_out(module, inputs, output):
        output.logits[..., 50] = -torch.inf

    with omni.server.model.register_forward_hook(rule_out):
        reply = client.completions.create(**GREEDY, prompt=[40, 50], echo=True, logprobs=0, max_tokens=0)
    assert reply.choices[0].logprobs.token_logprobs == [None, -9999]


def test_echo_streamed_and_alone(client):
    asked = GREEDY | {"prompt": "n☃x", "echo": True, "logprobs": 0}
    alone = client.completions.create(**asked, max_tokens=0).choices[0]
    assert (alone.text, alone.logprobs.text_offset) == ("n☃x", [0, 1, 1, 1, 2])
    whole = client.completions.create(**asked, max_tokens=3).choices[0]
    chunks = [chunk.choices[0] for chunk in client.completions.create(**asked, max_tokens=3, stream=True)]
    assert "".join(chunk.text for chunk in chunks) == whole.text and whole.text.startswith("n☃x")
    assert [
        offset for chunk in chunks if chunk.logprobs for offset in chunk.logprobs.text_offset
    ] == whole.logprobs.text_offset


def test_a_batch_gives_each_prompt_s_own_choices(omni):
    asked = {"seed": 1, "n": 2, "max_tokens": 3, "guided_regex": "[a-z]+"}
    batch = omni.whole(asked | {"prompt": ["One", "Two", "Three"]}, COMPLETIONS)["choices"]
    alone = [
        choice
        for prompt in ("One", "Two", "Three")
        for choice in omni.whole(asked | {"prompt": prompt}, COMPLETIONS)["choices"]
    ]
    assert [choice["maskwright"] for choice in batch] == [choice["maskwright"] for choice in alone]
    assert [choice["index"] for choice in batch] == list(range(6))


def test_a_batch_may_be_larger_than_the_queue(omni):
    assert len(omni.whole({"prompt": [[5]] * 70, "max_tokens": 1}, COMPLETIONS)["choices"]) == 70
    assert omni.refusal({"prompt": [[5], []]}, COMPLETIONS)["param"] == "prompt[1]"
    echoed = {"prompt": [[5] * 4000] * 8, "echo": True, "logprobs": 20, "n": 60}
    assert omni.refusal(echoed, COMPLETIONS)["param"] == "echo"


def test_logit_bias(omni):
    x, y = token(omni, "x"), token(omni, "y")
    assert text_of(omni, logit_bias={x: 100}) == "xxx"
    assert text_of(omni, logit_bias=[[x, False], [y, -100]], regex="[xy]{3}") == "yyy"
    assert text_of(omni, logit_bias=[[x, False], [y, 100]], regex="x") == "x"


def test_stop_tokens(omni):
    x = token(omni, "x")
    reply = omni.whole(ask(logit_bias={x: 100}, stop_token_ids=[x]))
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["completion_tokens"]) == ("stop", 1)
    assert text_of(omni, logit_bias={STOP: 100}) == ""
    assert len(text_of(omni, logit_bias={STOP: 100, x: 50}, min_tokens=2)) == 2
    assert omni.whole(ask(logit_bias={STOP: 100}, ignore_eos=True))["usage"]["completion_tokens"] == 24


def test_a_stop_token_may_close_a_call(omni):
    (choice,) = omni.whole(lookup(stop_token_ids=[token(omni, "</tool_call>")]))["choices"]
    assert choice["message"]["tool_calls"][0]["function"]["arguments"] == '{"symbol": "WidgetFactory"}'
    assert choice["finish_reason"] == "tool_calls"


def test_a_stop_token_that_leaves_no_reply_is_named(omni):
    forced = lookup(tool_choice="required", stop_token_ids=[token(omni, "<tool_call>")])
    assert omni.refusal(forced)["param"] == "stop_token_ids"


def test_skip_special_tokens(omni):
    bias = {token(omni, "<|im_start|>"): 100}
    assert text_of(omni, logit_bias=bias, skip_special_tokens=False) == "<|im_start|>" * 3
    assert text_of(omni, logit_bias=bias, skip_special_tokens=True) == ""


@pytest.mark.parametrize("name", ["include_stop_str_in_output", "no_stop_trim"])
def test_the_stop_string_may_be_kept(omni, name):
    assert text_of(omni, logit_bias={token(omni, "x"): 100}, stop="xx", **{name: True}) == "xx"


def test_llama_cpp_s_spellings(omni):
    theirs = ask(repeat_penalty=50, n_predict=-1, cache_prompt=True, mirostat=0, typical_p=1.0, n_cmpl=2)
    reply = omni.whole(theirs)
    assert reply["maskwright"]["token_sha"] == omni.sha(ask(repetition_penalty=50)) != omni.sha(ask())
    assert len(reply["choices"]) == 2


def test_continuous_usage_stats(omni):
    options = {"include_usage": True, "continuous_usage_stats": True}
    chunks = omni.events(ask(regex="a{4}", stream_options=options))
    assert [chunk["usage"]["completion_tokens"] for chunk in chunks] == [0, 1, 2, 3, 4, 5, 5]


def test_a_chat_leaves_out_hosted_tools(omni):
    reply = omni.whole(lookup(tools=[{"type": "web_search"}, *TOOLS], web_search_options={}, max_tokens=2))
    assert [each["pointer"] for each in reply["maskwright"]["left_out"]] == ["#/web_search_options", "#/tools/0"]
    assert omni.refusal(ask(tools=[{"type": "web_search"}, {"type": "function"}]))["param"] == "tools[1].function"


def test_tokenize_and_detokenize(omni):
    text = "Grüß <|im_end|>"
    reply = omni.whole({"prompt": text, "add_special_tokens": False, "return_token_strs": True}, "/tokenize")
    assert (reply["count"], reply["max_model_len"], reply["token_strs"][-1]) == (8, 4096, "<|im_end|>")
    assert omni.whole({"content": text}, "/tokenize")["tokens"] == reply["tokens"]
    assert omni.whole({"tokens": reply["tokens"]}, "/detokenize")["prompt"] == text
    assert omni.whole({"tokens": reply["tokens"], "skip_special_tokens": True}, "/v1/detokenize")["text"] == "Grüß "
    assert omni.whole({"prompt": ""}, "/tokenize")["tokens"] == []
    assert omni.whole(lookup(), "/tokenize")["count"] == omni.whole(lookup(max_tokens=1))["usage"]["prompt_tokens"]
    assert omni.refusal({"tokens": [10**6]}, "/detokenize")["param"] == "tokens"
    assert omni.refusal({"model": "other", "prompt": "a"}, "/tokenize", 404)["code"] == "model_not_found"
    info = omni.get("/tokenizer_info").json()
    assert info["eos_token"] == "<|im_end|>" and "add_generation_prompt" in info["chat_template"]
