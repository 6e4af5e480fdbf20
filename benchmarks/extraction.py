"""How much does a small model get right when it fills in a type from a text?

    python -m benchmarks.extraction [MODEL] [--ways WAY...] [--types TYPE...] [--replies]

The texts of extraction.jsonl are model-written and model-labelled, and their people are made up. Decoding is greedy.
"""

import argparse
import datetime
import itertools
import json
import re
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

import maskwright as mw
from maskwright.chat.showing import instruction

MAX_TOKENS = 120


class Order(BaseModel):
    customer: str = Field(description="The buyer's full name")
    quantity: int = Field(ge=1, description="How many items were ordered")
    unit_price: Decimal = Field(gt=0, description="The price of one item")
    currency: Literal["EUR", "GBP", "USD"]
    date: datetime.date = Field(description="The day of the order")
    paid: bool = Field(description="Whether the money has been paid already")


class Listing(BaseModel):
    city: str = Field(description="Where the home is")
    kind: Literal["flat", "house", "room"]
    bedrooms: int = Field(ge=1)
    area: int = Field(description="In square metres")
    rent: int = Field(description="For one month")
    pets: bool = Field(description="Whether pets are allowed")


class Ticket(BaseModel):
    name: str = Field(description="The sender's full name")
    product: str = Field(description="The product's name alone")
    team: Literal["accounts", "engineering", "warehouse"] = Field(
        description="accounts for invoices and payments, engineering for faults in software, warehouse for deliveries"
    )
    reference: str | None = Field(description="The case number, or null if the text has none")
    refund: bool = Field(description="Whether the sender asks for money back")
    language: Literal["en", "de", "es", "fr"] = Field(description="The language of the text")


TYPES = {kind.__name__: kind for kind in (Order, Listing, Ticket)}


def without_grammar(model, prompts, kind):
    """The model is shown the schema in the same words, and a code fence or prose round its JSON is forgiven."""
    replies = model.batch(prompts, system=instruction(kind.model_json_schema()), max_tokens=MAX_TOKENS)
    return [found[0] if (found := re.search(r"\{.*\}", text_of(reply), re.DOTALL)) else "" for reply in replies]


def bare_grammar(model, prompts, kind):
    """The masks alone, for the JSON Schema that Pydantic writes."""
    grammar = mw.json_schema(kind.model_json_schema())
    return map(text_of, model.batch(prompts, grammar, show_schema=False, grammar_budget=False, max_tokens=MAX_TOKENS))


def defaults(model, prompts, kind):
    return map(text_of, model.batch(prompts, kind, max_tokens=MAX_TOKENS))


WAYS = {"no-grammar": without_grammar, "bare": bare_grammar, "defaults": defaults}


def text_of(result):
    if isinstance(result, mw.ReplyError):
        return result.text
    if isinstance(result, Exception):
        raise result
    return result if isinstance(result, str) else result.model_dump_json()


def is_valid(kind, text):
    with suppress(ValueError):
        return bool(kind.model_validate_json(text))
    return False


def right_fields(kind, text, labels):
    """Each field is judged alone, so a reply that is not valid still scores. Case and trailing zeros do not count."""
    right = 0
    for name, label in labels.items():
        read = TypeAdapter(kind.model_fields[name].annotation).validate_python
        with suppress(ValueError, LookupError, TypeError):
            given, wanted = read(json.loads(text)[name]), read(label)
            right += str(given).casefold() == wanted.casefold() if isinstance(wanted, str) else given == wanted
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", default="ibm-granite/granite-4.0-350m")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--replies", action="store_true", help="print each reply too")
    arguments = parser.parse_args()
    rows = list(map(json.loads, Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()))
    model = mw.Model.from_pretrained(arguments.model, parallel=10)
    for way, name in itertools.product(arguments.ways, arguments.types):
        kind, examples = TYPES[name], [row for row in rows if row["type"] == name]
        prompts = [f"Extract the {name.lower()} from this text as JSON.\n\n{row['text']}" for row in examples]
        texts = list(WAYS[way](model, prompts, kind))
        scores = [right_fields(kind, text, row["fields"]) for text, row in zip(texts, examples, strict=True)]
        for score, text in zip(scores, texts, strict=True) if arguments.replies else ():
            print(f"  {score} {' '.join(text.split())}")
        fields, valid = len(kind.model_fields) * len(texts), sum(is_valid(kind, text) for text in texts)
        print(f"{way}, {name}: {sum(scores)} of {fields} fields right, {valid} of {len(texts)} valid", flush=True)


if __name__ == "__main__":
    main()
