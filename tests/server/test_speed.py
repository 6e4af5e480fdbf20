"""What a client sees of drafts and the prompt cache. Nothing here is timed."""

from tests.decoding.replies import SetCosts
from tests.server.bodies import ask, lookup
from tests.server.running import in_thread

KEPT, DRAFTED = "maskwright_kept_tokens_total", "maskwright_drafted_tokens_total"


def cached_tokens(client, body):
    return client.whole(body)["usage"]["prompt_tokens_details"]["cached_tokens"]


def test_a_call_is_drafted_unless_the_request_says_no(omni, monkeypatch):
    drafter = omni.server.service.decoder.lanes.drafter
    monkeypatch.setattr(drafter, "costs", SetCosts(lambda rows, width: 1))
    monkeypatch.setattr(drafter, "_credit", 1)  # Earlier tests' drafts may have used it up.
    kept, drafted = omni.metric(KEPT), omni.metric(DRAFTED)
    plain = omni.sha(lookup(tool_choice="required", drafts=False))
    assert omni.metric(DRAFTED) == drafted
    assert omni.sha(lookup(tool_choice="required")) == plain
    assert 10 < omni.metric(KEPT) - kept <= omni.metric(DRAFTED) - drafted


def test_a_second_turn_reports_its_cached_tokens(omni):
    first = ask("A question that no other test asks. " * 5, cache_salt="turns")
    reply, before = omni.whole(first), omni.metric("maskwright_cached_tokens_total")
    second = first | {"messages": [*first["messages"], reply["choices"][0]["message"], *ask()["messages"]]}
    count = cached_tokens(omni, second)
    assert count >= 0.9 * reply["usage"]["prompt_tokens"]
    assert omni.metric("maskwright_cached_tokens_total") == before + count
    assert omni.metric("maskwright_prompt_cache_bytes") > 0
    assert cached_tokens(omni, second | {"cache_salt": "another"}) == 0


def test_the_server_can_do_without_both(tiny_model_folder):
    with in_thread(tiny_model_folder, drafts=False, prompt_cache_bytes=0, compile_workers=1) as client:
        assert [cached_tokens(client, ask(guided_regex="~{20}")) for _ in range(2)] == [0, 0]
        assert client.metric(DRAFTED) == 0
