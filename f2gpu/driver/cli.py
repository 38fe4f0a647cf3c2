"""The `f2gpu` command. Each subcommand is imported when it is asked for."""

import io
import sys
from importlib import import_module

from f2gpu.driver.failures import run_guarded
from f2gpu.driver.fc import collect_rarely

_SUBCOMMANDS = ("run", "check", "tune", "info")


def main(words: list[str] | None = None) -> int:
    if words is None:
        words = sys.argv[1:]
        collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # sources come in any encoding
    return run_guarded(lambda: _dispatch(words), "the input")


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        print(f"f2gpu {import_module('importlib.metadata').version('f2gpu')}")
        return 0
    named = bool(words) and words[0] in _SUBCOMMANDS
    module = import_module(f"f2gpu.driver.{words[0] if named else 'translate_command'}")
    return int(module.main(words[1:] if named else words))
