"""`maskwright library`: where the C libraries are, and a copy of them for a host."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from maskwright import _core, worker
from maskwright.cli.spec import UsageError

RECORD = "maskwright-compiler.txt"
"""The interpreter and its search path, a line each, as native/c/interpreter.cpp reads them."""

_BUILT = Path(_core.__file__).absolute().parent  # In an editable install that is not the source's folder.
_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
PLACES = {
    "library": _BUILT / "lib" / f"libmaskwright{_SUFFIX}",
    "tfgrammar": _BUILT / "lib" / f"libtfgrammar{_SUFFIX}",
    "header": _BUILT / "include" / "maskwright.h",
    "cmake": _BUILT / "lib" / "cmake" / "maskwright",
    "pkg-config": _BUILT / "lib" / "pkgconfig",
}


def add_parser(subparsers: Any) -> None:
    summary = "say where the C libraries and their header are, or install them for a host"
    parser = subparsers.add_parser("library", help=summary, description=f"S{summary[1:]}.")
    add = parser.add_mutually_exclusive_group().add_argument
    for name, path in PLACES.items():
        what = path.name if path.suffix else f"the folder for {name}"
        add(f"--{name}", dest="only", action="store_const", const=name, help=f"print only the path of {what}")
    add("--install", metavar="FOLDER", help="copy both libraries there, and record this Python as their compiler")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if not PLACES["library"].exists():
        raise UsageError("this maskwright has no C libraries; they are built on Linux and macOS")
    if arguments.install is not None:
        print(*install(Path(arguments.install).expanduser()), sep="\n")
    elif arguments.only:
        print(PLACES[arguments.only])
    else:
        for name, path in PLACES.items():
            print(f"{name:<11}{path}")
    return 0


def install(folder: Path) -> list[Path]:
    """Returns the files that it has written."""
    record = b"".join(os.fsencode(line) + b"\n" for line in [sys.executable, *worker.search_path()])
    libraries = {PLACES[name].name: PLACES[name].read_bytes() for name in ("library", "tfgrammar")}
    folder.mkdir(parents=True, exist_ok=True)
    return [_replace(folder / name, data) for name, data in {RECORD: record, **libraries}.items()]


def _replace(path: Path, data: bytes) -> Path:
    """By renaming, since a running host would crash if the library that it has mapped were written over."""
    new = path.with_name(f".{path.name}.new")
    new.write_bytes(data)
    return new.replace(path)
