import pydantic

from maskwright.frontends.typed import compile_type, is_type


class City(pydantic.BaseModel):
    name: str = pydantic.Field(description="In English")


def test_a_type_gives_a_grammar_a_schema_and_instances():
    grammar, schema, validate = compile_type(City, close_objects=True)
    assert grammar.matches('{"name": "Oslo"}') and not grammar.matches('{"name": "Oslo", "size": 1}')
    assert schema["properties"]["name"]["description"] == "In English"
    assert validate('{"name": "Oslo"}') == City(name="Oslo")


def test_types_are_told_from_other_specs():
    assert all(map(is_type, [City, City | None, list[City], pydantic.TypeAdapter(int)]))
    assert not any(map(is_type, [{}, True, "{}", None, [], 3, compile_type(int).grammar]))
