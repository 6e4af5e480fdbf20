"""Writes masks.json, xgrammar's masks along the replies of cases.py. With --check, compares them with the file.

python -m tests.golden.generate [--check]
"""

import argparse
import base64
import hashlib
import json
import random
import sys
import zlib
from importlib.metadata import version
from pathlib import Path

from tests.golden import cases

FIXTURE = Path(__file__).with_name("masks.json")
XGRAMMAR = "0.2.8"


def fingerprint(tokens):
    return hashlib.sha256(repr(tokens).encode()).hexdigest()


def load():
    """The fixture, with each case's distinct masks as a list of bytes."""
    fixture = json.loads(FIXTURE.read_text(encoding="utf-8"))
    for case in fixture["cases"].values():
        joined, width = zlib.decompress(base64.b64decode(case["masks"])), fixture["mask_bytes"]
        case["masks"] = [joined[start : start + width] for start in range(0, len(joined), width)]
    return fixture


def tokenize(text, ids, generator):
    """One of the text's many spellings, with each marker as its token, and then the stop token."""
    tokens = []
    for index, part in enumerate([*cases.split(text), cases.STOP]):
        rest = part.encode()
        while rest:
            size = len(rest) if index % 2 else 1 + int(generator.random() * 4)
            tokens.append(ids[rest[:size]])
            rest = rest[size:]
    return tokens


def compile_case(xgrammar, compiler, kind, spec):
    """The spec that maskwright is to read, and xgrammar's compiled grammar."""
    if kind == "tool_tag":
        tag = xgrammar.get_model_structural_tag("deepseek_v4_1", cases.TOOLS, **spec)
        return tag.model_dump(mode="json"), compiler.compile_structural_tag(tag)
    if kind == "json_object":
        return spec, compiler.compile_json_schema('{"type": "object"}', strict_mode=False)
    if kind == "json_schema":
        return spec, compiler.compile_json_schema(json.dumps(spec), strict_mode=False)
    if kind == "regex":
        return spec, compiler.compile_regex(spec)
    if kind == "choice":
        return spec, compiler.compile_grammar(
            "root ::= " + " | ".join(json.dumps(text, ensure_ascii=False) for text in spec)
        )
    return spec, compiler.compile_grammar(spec)


def generate():
    import xgrammar

    if version("xgrammar") != XGRAMMAR:
        sys.exit(f"the golden masks are those of xgrammar {XGRAMMAR}, but {version('xgrammar')} is installed")
    tokens = cases.tokens()
    ids = {piece: token for token, piece in enumerate(tokens)}
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(tokens, stop_token_ids=[len(tokens) - 1]), max_threads=1)
    mask = xgrammar.allocate_token_bitmask(1, len(tokens))
    recorded = {}
    for name, (kind, given, replies) in cases.CASES.items():
        spec, compiled = compile_case(xgrammar, compiler, kind, given)
        masks, walks = {}, []
        for seed, reply in enumerate(replies * 2):
            matcher, steps = xgrammar.GrammarMatcher(compiled), []
            for token in tokenize(reply, ids, random.Random(seed)):
                matcher.fill_next_token_bitmask(mask)
                steps += token, masks.setdefault(mask.numpy().astype("<i4").tobytes(), len(masks))
                if not matcher.accept_token(token):
                    sys.exit(f"{name}: xgrammar refuses {tokens[token]!r} in {reply!r}")
            walks.append(" ".join(map(str, steps)))
        recorded[name] = {"spec": json.dumps(spec, ensure_ascii=False), "walks": walks, "masks": list(masks)}
    header = {"xgrammar": XGRAMMAR, "vocabulary": fingerprint(tokens), "mask_bytes": mask.numpy().nbytes}
    return header | {"cases": recorded}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="fail if the checked-in masks differ")
    checking, fixture = parser.parse_args().check, generate()
    if checking:  # Compared unpacked, since builds of zlib differ in what they write.
        sys.exit(None if fixture == load() else f"{FIXTURE} differs from xgrammar's masks; run this without --check")
    for case in fixture["cases"].values():
        case["masks"] = base64.b64encode(zlib.compress(b"".join(case["masks"]), 9)).decode()
    FIXTURE.write_text(json.dumps(fixture, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
