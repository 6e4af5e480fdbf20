"""Random schemas and random values over one small stock of keys, strings and numbers, so that they often meet."""

KEYS = ["a", "b", "c", "ab", ""]
STRINGS = ["", "a", "b", "ab", "ba", "abc", 'q"', "é", "a\n", "1"]
NUMBERS = [0, 1, 2, 3, 4, 6, 10, -1, -2, 100, 0.5, 1.5, 2.25, -0.25, 0.0625, 1e-06]
PATTERNS = ["a", "^a", "b$", "^[ab]$", "^[a-c]*$", "^[^q]?$", "^(?!a)", "[0-9]"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
SHORT_OR_NULL = {"type": ["string", "null"], "pattern": '^[aq"\\n]', "maxLength": 2}
DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2020: "https://json-schema.org/draft/2020-12/schema",
}


def random_value(rng, depth=2):
    kind = rng.randrange(7 if depth else 3)
    if kind < 3:
        return rng.choice([[None, True, False], NUMBERS, STRINGS][kind])
    if kind < 5:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}


def random_schema(rng, draft):
    schema = _schema(rng, draft, 3, in_value=False)
    return {"$schema": DRAFTS[draft], **(schema if isinstance(schema, dict) else {"allOf": [schema]})}


def _schema(rng, draft, depth, *, in_value):
    """`in_value`: below a property or an item, where a reference to the root cannot loop."""
    if rng.random() < 0.07:
        return {"$ref": "#"} if in_value and rng.random() < 0.5 else rng.random() < 0.7 if draft > 4 else {}

    def same():
        return _schema(rng, draft, depth - 1, in_value=in_value)

    def part():
        return _schema(rng, draft, depth - 1, in_value=True)

    def some(make, least=1):
        return [make() for _ in range(rng.randint(least, 3))]

    def keyed(keys, make):
        return {key: make() for key in rng.sample(keys, rng.randint(1, 2))}

    def bound(name):
        exclusive = f"exclusive{name.title()}"
        if draft == 4:
            return {name: rng.choice(NUMBERS), exclusive: rng.random() < 0.5}
        return {rng.choice([name, exclusive]): rng.choice(NUMBERS)}

    def closing():
        return False if rng.random() < 0.5 else part()

    counts = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
    makers = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": some(lambda: random_value(rng, 1))},
        lambda: bound(rng.choice(["minimum", "maximum"])),
        lambda: {"multipleOf": rng.choice([1, 2, 3, 0.5, 0.25, 1.5])},
        lambda: {rng.choice(counts): rng.randrange(4)},
        lambda: {"pattern": rng.choice(PATTERNS)},
        lambda: {"required": rng.sample(KEYS, rng.randint(1, 2))},
        lambda: {
            "uniqueItems": True,
            "items": rng.choice([{"type": "string"}, {"type": "integer"}, {"enum": [1, "a", None]}, SHORT_OR_NULL]),
        },
        lambda: {"const": random_value(rng, 1)},
    ]
    if depth:
        makers += [
            lambda: {"properties": keyed(KEYS, part)},
            lambda: {"properties": keyed(KEYS, part), "additionalProperties": closing()},
            lambda: {"patternProperties": keyed(PATTERNS, part)},
            lambda: {"additionalProperties": closing()},
            lambda: {"items": part()},
            lambda: (
                {"prefixItems": some(part)} if draft == 2020 else {"items": some(part), "additionalItems": closing()}
            ),
            lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): some(same, 2)},
            lambda: {rng.choice(["anyOf", "oneOf"]): some(same, 2)},
            lambda: {"not": same()},
            lambda: {"if": same(), **keyed(["then", "else"], same)},
            lambda: {"propertyNames": {rng.choice(["maxLength", "minLength"]): 1, "pattern": rng.choice(PATTERNS)}},
            lambda: {"contains": part(), **keyed(["minContains", "maxContains", "title"], lambda: rng.randrange(3))},
            lambda: {
                "dependentRequired" if draft == 2020 else "dependencies": keyed(KEYS, lambda: rng.sample(KEYS, 1))
            },
            lambda: {"dependentSchemas" if draft == 2020 else "dependencies": keyed(KEYS, same)},
            lambda: {rng.choice(["unevaluatedProperties", "unevaluatedItems"]): closing()},
        ]
    schema = {}
    for _ in range(rng.randint(1, 3)):
        schema |= rng.choice(makers)()
    schema.pop("title", None)
    return schema
