"""Builds programs against the installed library, as its users do."""

import os
import shlex
import subprocess
from pathlib import Path

from maskwright.cli.library import PLACES

HERE = Path(__file__).parent
STORED = HERE.parent / "grammar" / "stored"
LIB = PLACES["library"].parent


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def build(source, folder, *flags):
    """The compiler does not get a sanitizer's runtime, but the program does."""
    environment = os.environ | {"PKG_CONFIG_PATH": str(PLACES["pkg-config"]), "LD_PRELOAD": ""}
    ours = shlex.split(run("pkg-config", "--cflags", "--libs", "maskwright", env=environment))
    compiler = ["cc", "-std=c99", "-pedantic"] if source.suffix == ".c" else ["c++", "-std=c++17"]
    program = folder / source.stem
    warnings = "-Wall", "-Wextra", "-Werror"
    run(*compiler, *warnings, source, "-o", program, "-pthread", *ours, f"-Wl,-rpath,{LIB}", *flags, env=environment)
    return program
