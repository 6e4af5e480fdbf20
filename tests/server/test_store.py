from maskwright.server.store import Store


def test_an_exchange_expires_after_its_last_use():
    now = [0]
    store = Store(1 << 20, 10, lambda: now[0])
    store.put({"a": b"1", "a's item": b"2"})
    store.put({"b": b"3"})
    now[0] = 9
    assert store.get("a's item") == b"2"
    now[0] = 11
    assert (store.get("a"), store.get("b")) == (b"1", None)
    now[0] = 30
    assert (store.get("a's item"), store.size) == (None, 0)


def test_the_least_used_make_room():
    store = Store(80_000, 60)
    for number in range(100):
        store.put({str(number): bytes(5000)})
        assert store.get("0") is not None and store.size <= 80_000
    assert (store.get("1"), store.get("99")) == (None, bytes(5000))


def test_a_large_exchange_pushes_out_no_other():
    store = Store(80_000, 60)
    store.put({"small": b"1"})
    store.put({"large": bytes(79_500)})
    assert (store.get("small"), store.get("large")) == (b"1", None)


def test_entries_are_dropped_together():
    store = Store(1 << 20, 60)
    store.put({"a": b"1", "a's item": b"2"})
    assert store.drop("a") and not store.drop("a")
    assert (store.get("a's item"), store.size) == (None, 0)
