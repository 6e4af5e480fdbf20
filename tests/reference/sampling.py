"""Random texts of a term."""

from maskwright.grammar.terms import UNBOUNDED, Kind


def sample(term, rng):
    """A text that favours the ends of ranges and counts. Under a meet it is a text of the first part only."""
    if term.kind is Kind.CHARS:
        index = 2 * rng.randrange(len(term.numbers) // 2)
        first, last = term.numbers[index : index + 2]
        return chr(rng.choice([first, last, rng.randint(first, last)]))
    if term.kind in (Kind.TEXT, Kind.MARKUP):
        return "".join(map(chr, term.numbers))
    if term.kind is Kind.CONCAT:
        return "".join(sample(part, rng) for part in term.parts)
    if term.kind is Kind.REPEAT:
        least, most = term.numbers
        most = least + 4 if most == UNBOUNDED else most
        count = rng.choice([least, most, rng.randint(least, most)])
        return "".join(sample(term.parts[0], rng) for _ in range(count))
    return sample(term.parts[0] if term.kind is Kind.MEET else rng.choice(term.parts), rng)


def mutate(text, rng, alphabet):
    """The text with one character added, dropped or replaced."""
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", rng.choice(alphabet)]) + text[at + rng.randint(0, 1) :]
