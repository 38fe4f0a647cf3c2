import ctypes
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from f2gpu.toolchain.cache import cached, digest, write_atomically
from f2gpu.toolchain.compilers import cxx_compiler
from f2gpu.toolchain.flags import HOST_FLAGS
from f2gpu.toolchain.objects import compile_text, link_shared
from f2gpu.toolchain.process import ToolError
from tests.support.tools import execute


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("F2GPU_CACHE_DIR", str(tmp_path / "cache"))


def test_concurrent_users_build_once_and_see_the_whole_entry():
    builds = []

    def fill(folder):
        builds.append(folder)
        (folder / "first").touch()
        time.sleep(0.05)
        (folder / "second").touch()

    def use(_):
        return sorted(path.name for path in cached("kind", ["key"], fill).iterdir())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, range(8))) == [["first", "second"]] * 8
    assert len(builds) == 1


def test_a_build_that_is_killed_leaves_no_entry(tmp_path):
    script = (
        "import os; from f2gpu.toolchain.cache import cached\n"
        "cached('kind', ['key'], lambda to: ((to / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert execute([sys.executable, "-c", script], tmp_path).returncode == -signal.SIGKILL
    entry = cached("kind", ["key"], lambda folder: (folder / "whole").touch())
    assert [path.name for path in entry.iterdir()] == ["whole"]


def test_keys_keep_their_parts_apart():
    assert digest(["ab", "c"]) != digest(["a", "bc"])


def test_an_unusable_cache_names_the_setting(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ToolError, match="F2GPU_CACHE_DIR"):
        cached("kind", ["key"], print)


def test_a_changed_header_is_compiled_again(tmp_path):
    (tmp_path / "outer.hpp").write_text('#include "inner.hpp"\n')
    text = '#include "outer.hpp"\nextern "C" int answer() { return value; }\n'
    for value in (1, 2):
        (tmp_path / "inner.hpp").write_text(f"constexpr int value = {value};\n")
        code = compile_text(cxx_compiler(), HOST_FLAGS, "answer.cpp", text, tmp_path)
        assert ctypes.CDLL(str(link_shared([code], []))).answer() == value


def test_an_unchanged_file_keeps_its_time(tmp_path):
    path = tmp_path / "summary"
    write_atomically(path, b"one")
    os.utime(path, (1, 1))
    write_atomically(path, b"one")
    assert path.stat().st_mtime == 1
    write_atomically(path, b"two")
    assert path.read_bytes() == b"two"
