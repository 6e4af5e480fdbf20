"""What both hosts' own managers must do with our back end. It covers drafts, which neither can run on a plain CPU."""

import json
import random

import pytest

import maskwright as mw
from tests.grammar.masks import allowed, members
from tests.hosts.specs import DOOMED, END_THINK, FLAG, LIMITS, STOP, THINK, WORDS

BUDGET = {"grammar_budget": True}
DRAFTS = 4


@pytest.fixture(scope="module")
def vocabulary(folder):
    return mw.Vocabulary.from_pretrained(folder)


@pytest.fixture(scope="module", params=[0, DRAFTS], ids=["plain", "drafts"])
def drafts(request):
    return request.param


@pytest.fixture(scope="module")
def driver(make_driver, drafts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MASKWRIGHT_LIMITS", LIMITS)
        return make_driver(drafts=drafts, reasoning_parser="qwen3")


def start(driver, kind, spec, **fields):
    return driver.admit(driver.request(kind, spec if isinstance(spec, str) else json.dumps(spec), **fields))


def encode(driver, text):
    return driver.tokenizer.encode(text, add_special_tokens=False)


def takes(driver, text, kind, spec, **fields):
    return driver.accept(start(driver, kind, spec, **fields), [*encode(driver, text), STOP])


def write(driver, request, drafts, choose):
    """Decodes to the stop token. `choose(tokens so far, allowed)` is the model, and its draft ignores the masks."""
    tokens, anything = [], set(range(5, 1000)) | {END_THINK}
    while STOP not in tokens:
        draft = []
        while len(draft) < drafts:
            draft.append(choose(tokens + draft, anything))
        rows, kept = driver.fill_chain(request, draft) if drafts else driver.fill([request]), []
        for row, guess in zip(rows, [*draft, None], strict=True):
            kept.append(choose(tokens + kept, members(row)))
            if kept[-1] != guess or guess == STOP:
                break
        assert driver.accept(request, kept)
        tokens += kept
    return tokens


def test_a_chain_of_drafts_gets_the_masks_of_plain_decoding_and_leaves_no_trace(driver, drafts, vocabulary):
    request, matcher = start(driver, "json", FLAG), mw.Matcher(mw.json_schema(FLAG, close_objects=True), vocabulary)
    tokens = encode(driver, '{"ok": true}')
    for place, token in enumerate(tokens):
        draft = [*tokens[place:], STOP][: drafts // 2] + encode(driver, "@") * (drafts // 2)
        rows, twin = driver.fill_chain(request, draft), matcher.fork()
        for row, guess in zip(rows, [*draft, STOP], strict=True):
            assert members(row) == allowed(twin)
            if guess == STOP or not twin.accept(guess):
                break
        assert driver.accept(request, [token]) and matcher.accept(token)
    assert driver.accept(request, [STOP])


@pytest.mark.parametrize("thoughts", [1, 2, 3, 4, 6, 10**6])
def test_a_budget_counts_the_reasoning_and_ends_it_in_time(driver, drafts, vocabulary, thoughts):
    def choose(tokens, allowed):
        """It reasons for so long, and then would never close a string."""
        if len(tokens) == thoughts and END_THINK in allowed:
            return END_THINK
        ordinary = sorted(allowed - vocabulary.control_ids)
        letters = [token for token in ordinary[:300] if vocabulary.token_bytes(token).isalpha()]
        return (letters or ordinary or sorted(allowed))[-1 if not letters else 0]

    request = start(driver, "json", WORDS, options=BUDGET | {"whitespace": "compact"}, max_tokens=30, reasons=True)
    tokens = write(driver, request, drafts, choose)
    end = tokens.index(END_THINK)
    assert end == thoughts or end > 10
    assert 25 <= len(tokens) <= 30 and len(json.loads(vocabulary.decode(tokens[end + 1 :]))) >= 3


def test_a_budget_with_no_room_to_end_the_reasoning_is_refused(driver):
    start(driver, "regex", "a", options=BUDGET, max_tokens=2)
    with pytest.raises(ValueError, match="3 would do"):
        start(driver, "regex", "a", options=BUDGET, max_tokens=2, reasons=True)


def test_a_batch_is_one_call_into_the_core_and_its_reasoning_rows_are_free(driver, drafts, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "maskwright.integrations.hosting.replies.fill_masks", lambda *given: calls.append(mw.fill_masks(*given))
    )
    letters = random.Random(0).choices("abc", k=200)
    requests = [start(driver, "regex", letter, reasons=place % 50 == 0) for place, letter in enumerate(letters)]
    assert driver.accept(requests[0], [THINK]) and driver.accept(requests[50], [THINK, END_THINK])
    mask = driver.fill(requests)
    for place, (row, letter) in enumerate(zip(mask[:: len(mask) // 200], letters, strict=True)):
        assert len(members(row)) > 40_000 if place in (0, 100, 150) else members(row) == set(encode(driver, letter))
    assert len(calls) == 1 or drafts


def test_an_error_while_masking_ends_its_request_alone(driver, drafts):
    doomed, healthy = start(driver, "grammar", DOOMED), start(driver, "regex", "a")
    for _ in range(10):
        if drafts:
            assert all(map(members, driver.fill_chain(doomed, [STOP] * drafts)))
        mask = driver.fill([doomed, healthy])
        assert members(mask[len(mask) // 2]) == set(encode(driver, "a"))
        if not driver.accept(doomed, [token := min(members(mask[0]))]):
            break
    assert token == STOP and driver.accept(healthy, [*encode(driver, "a"), STOP])


def test_options_belong_to_their_request_although_the_spec_is_cached(driver):
    schema, text = {"properties": {"a": {}, "b": {}}}, '{"b":1,"a":2}'
    for options, verdict in [(None, False), ({"key_order": "any"}, True), ({"key_order": "schema"}, False)]:
        assert takes(driver, text, "json", schema, options=options) == verdict
    assert not takes(driver, '{"c":1}', "json", schema)
    assert takes(driver, '{"c":1}', "json", schema, options={"close_objects": False})

    echo = {"type": "string", "pattern": "(a)\\1"}
    with pytest.raises(ValueError, match="#/pattern"):
        start(driver, "json", echo)
    assert takes(driver, '"b"', "json", echo, options={"on_unsupported": "relax"})
    with pytest.raises(ValueError, match="key_order"):
        start(driver, "json", schema, options={"key_order": "sorted"})


def test_specs_mean_what_they_mean_to_xgrammar(driver):
    assert takes(driver, "1", "regex", r"\d") and not takes(driver, "١", "regex", r"\d")
    assert takes(driver, "ab", "grammar", 'start: "a" B\nB: /b/') and takes(driver, "ab", "grammar", 'root ::= "a" [b]')
    assert takes(driver, '"\\u0000"', "json", {"const": "\0"})


def test_a_request_s_own_stop_tokens_come_only_at_the_end(driver):
    [dot] = encode(driver, ".")
    request = start(driver, "regex", "a[.b]?", stop_ids=[dot])
    assert dot not in members(driver.fill([request])[0]) and driver.accept(request, encode(driver, "a"))
    assert members(driver.fill([request])[0]) == {dot, STOP, *encode(driver, "b")}


def test_the_server_s_option_for_compact_json(make_driver):
    driver = make_driver(compact=True)
    assert takes(driver, '{"ok":true}', "json", FLAG) and not takes(driver, '{"ok": true}', "json", FLAG)
