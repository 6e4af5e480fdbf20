"""Seeded random grammars and vocabularies, over an alphabet so small that their parts collide."""

import random

import maskwright as mw
from maskwright.grammar import terms
from maskwright.grammar.nodes import NO_MATCH, NO_TEXT, Choice, Extra, Members, Repeat, Rule, Sequence, Terminal, Words
from tests.grammar.masks import allowed, vocabulary_with
from tests.reference import Reference

LETTERS = 'aaabbb 01"\\\né雨😀'
CONTROLS = ["<a>", "<end>"]
CLASSES = [
    terms.one_of("ab"),
    terms.one_of("a"),
    terms.one_of("ab01"),
    terms.one_of('"\\\n'),
    terms.one_of('"', negated=True),
    terms.one_of("aé", negated=True),
    terms.chars([(0xE0, 0x96E8)]),
    terms.chars([(0x96E9, 0x1F600)]),
    terms.ANY_CHAR,
]
PIECES = [*'ab 01."\\nu,:=<>{}\n\x01é雨😀è', "ab", '\\"', "\\n", "\\u000", '":', '","', "a>"]


def random_text(rng, longest=3, letters=LETTERS):
    return "".join(rng.choices(letters, k=rng.randint(0, longest)))


def random_counts(rng):
    least = rng.choice([0, 0, 0, 0, 1, 1, 1, 2, 3, 11])
    return least, rng.choice([None, None, least, least + 1, least + 2, least + 11])


def random_decimal(rng):
    scale, low = rng.choice([0, 0, 1, 2]), rng.choice([0, 1, 10, 99])
    most = scale + rng.randint(0, 1)
    places = rng.randint(0, min(1, most)), most
    return terms.decimal(
        low, low + rng.choice([0, 11, 120]), modulus=rng.choice([1, 1, 5, 11]), scale=scale, places=places
    )


def random_term(rng, depth, markup=False):
    draw = rng.random()
    if depth == 0 or draw < 0.15:
        if draw < 0.03:
            return random_decimal(rng)
        if markup and rng.random() < 0.2:
            return terms.markup(random_text(rng, 1) + rng.choice([*CONTROLS, "<b>"]) + random_text(rng, 1))
        return rng.choice(CLASSES) if rng.random() < 0.6 else terms.text(random_text(rng))
    if draw < 0.4:
        return terms.concat(*(random_term(rng, depth - 1, markup) for _ in range(rng.randint(2, 3))))
    if draw < 0.55:
        return terms.union(*(random_term(rng, depth - 1, markup) for _ in range(2)))
    if draw < 0.8:
        return terms.repeat(random_term(rng, depth - 1, markup), *random_counts(rng))

    def some(*counts):
        parts = [random_term(rng, depth - 1) for _ in range(rng.choice(counts))]
        return [
            terms.concat(rng.choice([terms.EMPTY, terms.ANY_TEXT]), part, rng.choice([terms.EMPTY, terms.ANY_TEXT]))
            for part in parts
        ]

    return terms.meet(some(0, 1, 2), some(0, 1), *(random_counts(rng) if rng.random() < 0.5 else (0, None)))


def random_members(rng, value):
    """Keys are quoted and escaped as in JSON, or bare before an equals sign."""
    quoted = rng.random() < 0.6
    pool = ["a", "b", "ab", "aa", "0", "é", *(["", '\\"', "a\\n"] if quoted else [])]
    keys = rng.sample(pool, rng.randint(0, 3))
    finite = [["a", "b", "ab"], ["0", "1"], ["é", "è", *(['\\"'] if quoted else [])]]
    extras = []
    if rng.random() < 0.35:
        for texts in rng.sample(finite, rng.randint(1, 2)):
            key = terms.union(*(terms.text(text.replace("\\", "")) for text in texts))
            extras.append(Extra(Terminal(key, quoted), value(), capacity=len(set(texts) - set(keys))))
    else:
        endless = [terms.repeat(CLASSES[0], 1), terms.repeat(CLASSES[2], 1), *([terms.ANY_TEXT] * 2 * quoted)]
        for key in rng.sample(endless, rng.choice([0, 1, 1, 2])):
            extras.append(Extra(Terminal(key, quoted), value(), required=rng.random() < 0.2))
    quote, least = '"' * quoted, rng.choice([0, 0, 0, 1, 2, 3])
    return Members(
        keys,
        [NO_MATCH if rng.random() < 0.1 else value() for _ in keys],
        [index for index in range(len(keys)) if rng.random() < 0.3],
        first=Words([quote]) if quoted else NO_TEXT,
        separator=Words(["," + quote]),
        infix=Words(['":' if quoted else "="]),
        extras=extras,
        ordered=rng.random() < 0.5,
        least=least,
        most=rng.choice([None, None, least, least + 1, least + 2]),
    )


def random_node(rng, depth, rules, members=True):
    def part():
        return random_node(rng, depth - 1, rules, members)

    draw = rng.random()
    if depth == 0 or draw < 0.15:
        if rules and rng.random() < 0.4:
            return rng.choice(rules)
        if rng.random() < 0.4:
            return Words([random_text(rng) for _ in range(rng.randint(1, 3))])
        escaped = rng.random() < 0.25
        return Terminal(random_term(rng, rng.randint(0, 2), markup=not escaped), escaped)
    if draw < 0.5:
        return Sequence([part() for _ in range(rng.randint(2, 3))])
    if draw < 0.75:
        return Choice([part() for _ in range(rng.randint(2, 3))])
    return random_members(rng, part) if members and draw > 0.92 else Repeat(part(), *random_counts(rng))


def random_root(rng, family):
    if family == "terms":
        escaped = rng.random() < 0.3
        return Terminal(random_term(rng, 3, markup=not escaped), escaped)
    if family == "members":
        rule = Rule()
        values = [Words(["1"]), Words(["0", "01"]), Terminal(terms.repeat(CLASSES[0], 1, 2)), Choice([rule, NO_TEXT])]
        inner = [random_members(rng, lambda: rng.choice(values)) for _ in range(rng.choice([1, 1, 2]))]
        rule.body = Sequence([Words(["{"]), Choice(inner), Words(["}"])])
        return rule
    rules = [Rule() for _ in range(rng.randint(1, 3) if family == "rules" else 0)]
    for rule in rules:
        rule.body = Choice([random_node(rng, rng.randint(0, 2), rules) for _ in range(2)])
    return rules[0] if rules else random_node(rng, 3, rules)


FAMILIES = ["terms", "nodes", "rules", "members"]


def fragments(grammar, rng):
    """Pieces of the grammar's own texts, and pairs of them: tokens that cross its terminals, or nearly may."""
    vocabulary, familiar, texts = vocabulary_with(), set("".join(PIECES).encode()), []
    for _ in range(3):
        matcher = mw.Matcher(grammar, vocabulary)
        while len(matcher.tokens) < 24 and (options := allowed(matcher) & familiar):
            matcher.accept(rng.choice(sorted(options)))
        texts.append(bytes(matcher.tokens))

    def piece(longest):
        text = rng.choice(texts)
        return text[rng.randint(0, len(text)) // rng.choice([1, 4]) :][: rng.randint(2, longest)]

    return [piece(9) for _ in range(12)] + [piece(4) + piece(4) for _ in range(6)]


def random_tokens(rng, every_byte=False, more=()):
    """The arguments of a vocabulary whose tokens cross terminals, stop inside characters, and repeat."""
    singles = range(256) if every_byte else sorted(set("".join(PIECES).encode()) | {0xFF})
    tokens = [bytes([byte]) for byte in singles]
    for _ in range(15 if more else 30):
        spelling = "".join(rng.choices(PIECES + list("aaabbb "), k=rng.randint(2, 4))).encode()
        tokens.append(spelling[rng.random() < 0.15 : len(spelling) - (rng.random() < 0.15)][:5])
    tokens += [*more, *rng.sample(tokens, 3), b"", b"<a>", "é".encode(), "雨".encode()]
    rng.shuffle(tokens)
    first = len(tokens)
    tokens += [*(control.encode() for control in CONTROLS), b"<unused>", b"</s>", b"a"]
    return {
        "tokens": tokens,
        "control_ids": range(first, first + 4),
        "stop_ids": [first + 3, first + 4],
        "drops_leading_space": rng.random() < 0.25,
    }


class Case:
    """A grammar that matches something, a vocabulary, and the reference for the two."""

    def __init__(self, family, seed, every_byte=False, arguments=None):
        self.rng = random.Random(f"{family} {seed}")
        self.refused = []
        while True:
            self.root = random_root(self.rng, family)
            if Reference(self.root, [], []).is_live(()):
                break
            self.refused.append(self.root)
        self.grammar = mw.Grammar(self.root)
        self.arguments = arguments or random_tokens(self.rng, every_byte, fragments(self.grammar, self.rng))
        self.reference = Reference(self.root, **self.arguments)
        self.vocabulary = mw.Vocabulary(**self.arguments)

    def pick(self, allowed, stops=0.1):
        """An allowed token: seldom a stop while there is another."""
        ordinary = sorted(allowed - set(self.vocabulary.stop_ids))
        return self.rng.choice(ordinary if ordinary and self.rng.random() >= stops else sorted(allowed))
