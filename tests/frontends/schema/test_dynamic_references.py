"""`$dynamicRef` and `$recursiveRef` go to the first anchor of their name on the way to them."""

import json
import random

import jsonschema_rs
import pytest

import maskwright as mw
from tests.frontends.schema.generators import DRAFTS

LIST = {"$id": "list", "type": "array", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}


def list_of(name, base="list"):
    return {"$id": name, "$ref": base, "$defs": {"item": {"$dynamicAnchor": "item", "type": name}}}


def accepted(schema, values, **options):
    grammar = mw.json_schema(schema, **options)
    return [value for value in values if grammar.matches(json.dumps(value))]


def test_the_root_comes_first():
    schema = {"$ref": "list", "$defs": {"list": LIST, "item": {"$dynamicAnchor": "item", "type": "string"}}}
    assert accepted(schema, [["a"], [1]]) == [["a"]]


def test_one_list_with_several_item_types():
    documents = {"list": LIST, "string": list_of("string"), "null": list_of("null", base="string")}
    schema = {"prefixItems": [{"$ref": "string"}, {"$ref": "null"}, {"$ref": "list"}, {"not": {"$ref": "string"}}]}
    valid = [[["a"], [None], [1], [1]]]
    invalid = [[[None]], [[], ["a"]], [[], [], [], ["a"]]]
    assert accepted(schema, valid + invalid, documents=documents) == valid


def test_a_resource_that_a_pointer_only_crosses_is_not_on_the_way():
    schema = {"$ref": "#/$defs/string/$defs/list", "$defs": {"string": list_of("string")}}
    schema["$defs"]["string"]["$defs"]["list"] = LIST
    assert accepted(schema, [[1], 1]) == [[1]]


def test_recursive_anchors():
    tree = {"$id": "tree", "$recursiveAnchor": True, "type": "array", "items": {"$recursiveRef": "#"}}
    thin = {"$id": "thin", "$recursiveAnchor": True, "$ref": "tree", "maxItems": 1}
    schema = {"properties": {"a": {"$ref": "tree"}, "b": {"$ref": "thin"}}, "$defs": {"tree": tree, "thin": thin}}
    valid = [{"a": [[[], []]]}, {"b": [[[]]]}]
    assert accepted(schema, [*valid, {"b": [[[], []]]}]) == valid


def test_the_scopes_of_many_anchors_are_bounded():
    def step(level, name):
        anchors = {"own": {"$dynamicAnchor": f"a{level}", "type": name}}
        onward = [{"$ref": f"{other}{level + 1}"} for other in ("null", "string") if level < 40]
        return {"$id": f"{name}{level}", "prefixItems": onward, "$defs": anchors}

    parts = {f"{name}{level}": step(level, name) for level in range(41) for name in ("null", "string")}
    with pytest.raises(mw.GrammarError) as refusal:
        mw.json_schema({"$ref": "null0", "$defs": parts}, limits=mw.Limits(expansion_work=10_000))
    assert refusal.value.limit == "expansion_work"


def random_resources(rng):
    """Each key of an object leads into a resource, or to an anchor that asks for one number."""

    def resource(index):
        anchors = {name: {rng.choice(["$dynamicAnchor"] * 3 + ["$anchor"]): name, "const": index} for name in "xy"}
        anchors.pop(rng.choice("xyz"), None)
        keys = {key: {"$ref": f"r{rng.randrange(4)}"} for key in "ab"}
        keys |= {name: {"$dynamicRef": f"#{name}"} for name in anchors}
        return {"$id": f"r{index}", "properties": keys, "$defs": anchors}

    parts = {f"r{index}": resource(index) for index in range(4)}
    return {"$schema": DRAFTS[2020], "$id": "https://example.org/root", "$ref": "r0", "$defs": parts}


@pytest.mark.parametrize("seed", range(20))
def test_against_a_validator(seed):
    rng = random.Random(seed)
    schema = random_resources(rng)
    values = [{name: number} for name in "xy" for number in range(4)]
    for _ in range(3):
        values += [{key: value} for key in "ab" for value in values]
    assert accepted(schema, values) == list(filter(jsonschema_rs.validator_for(schema).is_valid, values))
