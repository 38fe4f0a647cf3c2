import json

import numpy as np
import pytest

from tests.support.tools import ROOT, require, succeed

# Containers run as root, and may have fewer cores than ranks.
MPI_ANYWHERE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def heat_by_numpy():
    u = np.zeros((66, 50))
    u[0, :] = 100 + np.arange(50)
    for _ in range(40):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u[1:-1, 1:-1].sum()


def test_two_ranks_exchange_device_buffers(target, tmp_path):
    require("mpif90")
    require("mpirun")
    example = ROOT / "examples" / "halo"
    settings = {"F2GPU_TARGET": target, "F2GPU_STRICT": "1", "F2GPU_STATS": "stats.json"}
    make = ["make", "-s", "-f", example / "Makefile", f"VPATH={example}", "run"]
    done = succeed(make, tmp_path, {**MPI_ANYWHERE, **settings, "F2GPU_EMU_DEVICES": "2"})
    assert float(done.stdout.split()[-1]) == pytest.approx(heat_by_numpy(), abs=1e-4)

    ranks = [json.loads((tmp_path / name).read_text()) for name in ("stats.json", "stats.json.1")]
    assert [stats["rank"] for stats in ranks] == [0, 1]
    assert all(stats["launches"] > 80 and stats["bytes_to_host"] <= 8 for stats in ranks)
    if target == "emu":
        assert [stats["device"] for stats in ranks] == [0, 1]


@pytest.mark.parametrize(("routine", "waits"), [("mpi_bcast", False), ("mpi_send_init", True)])
def test_regions_wait_only_if_a_device_address_may_have_been_kept(fortran, routine, waits):
    source = f"""
        real :: a(100) = 0
        !$acc data copy(a)
        !$acc host_data use_device(a)
        if (size(a) > 0) call {routine}(a)
        !$acc end host_data
        do k = 1, 20
          do concurrent (i = 1:100); a(i) = a(i) + k; end do
        end do
        !$acc end data
        print *, sum(a)
        end
        subroutine {routine}(buffer)
        real :: buffer(*)
        end
    """
    assert (fortran.check(source, "emu").stats["waits"] >= 20) == waits
