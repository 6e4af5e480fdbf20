import gc
import os
import threading

import pytest

import maskwright as mw
from maskwright.collector import without_collection


def test_a_large_compile_sets_off_no_collection():
    schema = {"properties": {f"key{number}": {"items": {"enum": [number]}} for number in range(2000)}}
    passes = []
    gc.collect()
    gc.callbacks.append(lambda phase, details: passes.append(phase))
    try:
        mw.json_schema(schema)
    finally:
        gc.callbacks.pop()
    assert passes.count("start") <= 1 and gc.isenabled()


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_a_refusal_leaves_the_collector_as_it_was(switch):
    switch()
    try:
        with pytest.raises(mw.GrammarError):
            mw.lark("start: missing")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_beside_a_compile_collects():
    began, may_end = threading.Event(), threading.Event()
    thread = threading.Thread(target=without_collection, args=[lambda: began.set() or may_end.wait()])
    thread.start()
    began.wait()
    was_enabled = gc.isenabled()
    if not (child := os.fork()):
        os._exit(not gc.isenabled())
    may_end.set()
    thread.join()
    assert not was_enabled and os.waitpid(child, 0)[1] == 0
