"""`--show-schema`, and the request field that outranks it."""

from tests.server.bodies import ask
from tests.server.running import in_thread


def test_the_flag_is_the_default_of_the_field(tiny_model_folder):
    with in_thread(tiny_model_folder, show_schema=True, compile_workers=1) as client:
        plain, hidden, shown = (
            client.whole(ask(max_tokens=1, **fields))["usage"]["prompt_tokens"]
            for fields in ({}, {"guided_json": {"const": 1}, "show_schema": False}, {"guided_json": {"const": 1}})
        )
    assert plain == hidden < shown
