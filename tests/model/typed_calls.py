"""What a type checker sees of `mw.Model`. It is never run: mypy reads it with the source."""

from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter
from typing_extensions import assert_type

import maskwright as mw


class Person(BaseModel):
    name: str


def calls(model: mw.Model) -> None:
    assert_type(model("Ada", Person, temperature=0.5), Person)
    assert_type(model([{"role": "user", "content": "Ada"}], list[Person]), list[Person])
    assert_type(model("Ada", TypeAdapter(Person)), Person)
    assert_type(model("Ada", mw.regex("a")), str)
    assert_type(model("Ada"), str)
    assert_type(model("Ada", {"type": "object"}), Any)
    assert_type(model("Ada", Literal["yes", "no"]), Any)
    assert_type(model.batch(["Ada"], Person), list[Person | mw.MaskwrightError])
    assert_type(model.stream("Ada", Person).result(), Person)
    assert_type(next(model.stream("Ada", Person)), str)
    model("Ada", Person, temprature=0.5)  # type: ignore[call-overload]
