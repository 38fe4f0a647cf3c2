"""Bodies that are compiled after their caller, and change no .mod file."""

import pytest

INTERFACE = """
    module laws
      interface
        pure integer function outer(i)
          integer, intent(in) :: i
        end function
        pure module integer function inner(i)
          integer, intent(in) :: i
        end function
      end interface
    end module
"""
CALLER = """
    module sums
      use laws
    contains
      integer function total()
        total = 0
        do concurrent (i = 1:10) reduce(+:total)
          total = total + outer(i)
        end do
      end function
    end module
"""
EXTERNAL = """
    pure integer function outer(i)
      use laws, only: inner
      integer, intent(in) :: i
      outer = inner(i) + OFFSET
    end function
"""
SUBMODULE = """
    submodule (laws) bodies
    contains
      module procedure inner
        inner = FACTOR * i
      end procedure
    end submodule
"""


@pytest.fixture
def caller_built(workspace):
    main = "use sums\nprint *, total()\nend\n"
    workspace.write({"laws.f90": INTERFACE, "sums.f90": CALLER, "main.f90": main})
    workspace.write({"outer.F90": EXTERNAL, "inner.F90": SUBMODULE, "elsewhere/keep.h": ""})
    assert workspace.run("f2gpu-fc", "-c", "laws.f90", "sums.f90", "main.f90").stderr == ""
    return workspace


def test_a_link_alone_picks_up_changed_bodies(caller_built):
    work = caller_built
    work.run("f2gpu-fc", "-c", "-DOFFSET=1", "-DFACTOR=2", "outer.F90", "inner.F90")
    work.run("f2gpu-fc", "main.o", "sums.o", "outer.o", "inner.o", "laws.o")
    assert work.result() == (["120"], 1)
    assert b"FACTOR" not in (work.folder / "a.out").read_bytes()

    work.run("f2gpu-fc", "-c", "-DFACTOR=3", "inner.F90")
    work.run("ar", "qcs", "libsums.a", "sums.o", "laws.o")
    work.run("ar", "qcsT", "libbodies.a", "outer.o", "inner.o")
    work.run("sh", "-c", "cd elsewhere && f2gpu-fc ../main.o -L.. -lsums ../libbodies.a")
    assert work.result("elsewhere/a.out") == (["175"], 1)


def test_a_body_from_another_compiler_keeps_the_region_on_the_host(caller_built):
    work = caller_built
    work.run("gfortran", "-c", "-DOFFSET=1", "-DFACTOR=2", "outer.F90", "inner.F90")
    link = ("f2gpu-fc", "main.o", "sums.o", "outer.o", "inner.o", "laws.o")
    assert "sums.f90:7:" in work.fail(1, *link)
    work.run("f2gpu-fc", "-c", "sums.f90", F2GPU_STRICT="0")
    assert "remark" in work.run(*link, F2GPU_STRICT="0").stderr
    assert work.result() == (["120"], 0)
