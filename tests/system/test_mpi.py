import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig import FIXTURES, conda_pocl, side_effect, wait_for, worker

BOTH = ["openmpi", "mpich"]
ORDERS = ["mpi-first", "cl-first", "link-only"]


@pytest.fixture(autouse=True)
def _both_are_built():
    for name in BOTH:
        worker(f"mpi-{name}")


def job(rig, driver, **options):
    return rig.run("mpi", driver, **{"workload": "launch", "seconds": 0.05, **options})


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def names_of(trial):
    return {re.match(r"lib[a-z]+|.*", Path(library).name)[0] for library in trial["libraries"]}


@pytest.mark.slow
def test_the_whole_matrix_does_checked_work_under_the_library_that_it_names(rig):
    run = job(rig, rig.add("good"), mpi=[*BOTH, "none"], order=ORDERS, ranks=[1, 3])
    assert [trial["outcome"] for trial in run.trials] == ["pass"] * 18
    for trial in run.trials:
        mpi, order, ranks = (trial["axes"][name] for name in ("mpi", "order", "ranks"))
        own = {"openmpi": {"libmpi"}, "mpich": {"libmpich"}, "none": set()}[mpi]
        assert names_of(trial) & {"libmpi", "libmpich"} == own
        assert "libpocl" in names_of(trial)
        version = trial["facts"].get("mpi_version", "none")
        assert version.startswith({"openmpi": "Open MPI v", "mpich": "MPICH Version: ", "none": "none"}[mpi])
        assert ("mpi_init_s" in trial["metrics"]) == (mpi != "none" and order != "link-only")

        roles = [process["role"] for process in trial["processes"]]
        assert roles.count("launcher") == (mpi != "none" and ranks > 1)
        each = [one["metrics"]["throughput"] for one in trial["processes"] if one["role"] != "launcher"]
        assert len(each) == ranks
        assert trial["metrics"]["throughput"] == pytest.approx(sum(each))


def test_ranks_get_the_processors_that_plain_workers_get(rig):
    flags = ["--set=mpi=openmpi", "--set=ranks=2", "--set=workload=launch", "--set=seconds=30", "--out=run"]

    def ranks():
        return [pid for pid, name in rig.processes().items() if name == "clrig-worker-mpi-openmpi"]

    with rig.start("run", "mpi", f"--driver={rig.add('good')}", *flags) as process:
        wait_for(lambda: len(ranks()) == 2)
        # A rank's own main thread may be moved about while hwloc looks at the processors.
        allowed = [os.sched_getaffinity(parent_of(pid)) for pid in ranks()]
        process.terminate()
        process.communicate()
    wait_for(lambda: rig.processes() == {})
    assert allowed == [os.sched_getaffinity(0)] * 2


def test_the_order_is_the_order_of_loading(rig):
    for trial in job(rig, rig.add("good"), mpi="openmpi", order=ORDERS).trials:
        # Open MPI loads its components in MPI_Init, and pocl its device's library when devices are listed.
        kinds = [kind for path in trial["libraries"] for kind in ("mca_ess", "pocl-devices") if kind in path]
        expected = {
            "mpi-first": ["mca_ess", "pocl-devices"],
            "cl-first": ["pocl-devices", "mca_ess"],
            "link-only": ["pocl-devices"],
        }
        assert list(dict.fromkeys(kinds)) == expected[trial["axes"]["order"]]


def test_the_real_abort_of_conda_pocl_3_1_is_found_with_its_message(rig):
    run = job(rig, rig.add("old", path=conda_pocl("3.1")), mpi=BOTH, ranks=[1, 2], status=1, report=True)
    for trial in run.trials:
        assert trial["outcome"] == "crash"
        assert trial["failure"]["output"].endswith("Not enough memory to run on this device.\n")
        assert "With no OpenCL driver visible" in trial["failure"]["diagnosis"]
    assert re.search(r"side by side: .*libhwloc.so.15.* and .*libhwloc.so.5", run.stdout)
    assert "libhwloc.so.5" in (run.path / "report.html").read_text()


@pytest.mark.parametrize("mpi", BOTH)
@pytest.mark.parametrize(
    ("fault", "signature"),
    [
        ("clEnqueueNDRangeKernel:crash", "crash:work:SIGSEGV"),
        ("clEnqueueNDRangeKernel:skip:nth=5", "wrong-result:work"),
        ("clWaitForEvents:hang", "hang:work:clWaitForEvents"),
    ],
)
@pytest.mark.slow
def test_a_ranks_own_failure_is_recorded_not_the_launchers_answer_to_it(rig, mpi, fault, signature):
    run = job(rig, rig.add("bad", fault), mpi=mpi, ranks=2, flags=["--hang-after=2"], status=1)
    assert run.trial["failure"]["signature"] == signature
    assert {process["signature"] for process in run.trial["processes"]} == {signature}
    assert run.trial["metrics"] == {}
    if "hang" in fault:
        assert "libclrig-layer.so" in run.evidence(run.trial, "stacks.txt")


def test_the_rank_that_failed_is_blamed_while_its_peers_wait_for_it(rig):
    driver = rig.add("odd", LD_PRELOAD=FIXTURES / "libbroken-mpi.so", BROKEN_MPI="last-rank-aborts")
    trial = job(rig, driver, mpi="mpich", ranks=3, status=1).trial
    assert trial["failure"]["signature"] == "crash:SIGABRT:MPI_Init"
    assert [process["outcome"] for process in trial["processes"]] == ["crash"]


def test_a_wrong_reduction_on_one_rank_is_a_violation(rig):
    driver = rig.add("odd", LD_PRELOAD=FIXTURES / "libbroken-mpi.so", BROKEN_MPI="wrong-sum")
    trial = job(rig, driver, mpi="mpich", ranks=2, status=1).trial
    assert trial["failure"]["signature"] == "violation:mpi-reduction:MPI_Allreduce"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.slow
def test_an_mpi_that_fails_by_itself_is_not_held_against_the_driver(rig, ranks):
    rig.env["OMPI_MCA_pml"] = "no-such-component"
    run = job(rig, rig.add("good"), mpi=["openmpi", "none"], ranks=ranks)
    (trial,) = (trial for trial in run.trials if trial["axes"]["mpi"] == "openmpi")
    assert trial["outcome"] == "unsupported"
    assert "openmpi fails on this host with no OpenCL driver visible too" in trial["failure"]["message"]
    assert "crash" not in [process["outcome"] for process in trial["processes"]]


def test_a_broken_mpi_does_not_hide_a_drivers_own_failure(rig):
    rig.env["OMPI_MCA_pml"] = "no-such-component"
    run = job(rig, rig.add("bad", "clBuildProgram:error"), mpi="openmpi", order="cl-first", status=1)
    assert run.trial["failure"]["call"] == "clBuildProgram"


@pytest.mark.parametrize("how", ["aborts-at-exit", "fails-at-exit"])
@pytest.mark.slow
def test_an_mpi_that_fails_at_exit_explains_only_the_same_failure(rig, how):
    rig.env |= {"LD_PRELOAD": str(FIXTURES / "libbroken-mpi.so"), "BROKEN_MPI": how}
    assert job(rig, rig.add("good"), mpi="mpich", ranks=1, status=3).trial["outcome"] == "unsupported"
    trial = job(rig, rig.add("bad", **side_effect("dies-at-exit")), mpi="mpich", ranks=1, status=1).trial
    assert trial["failure"]["signature"] == "crash:exit-7:change_host_state"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo no slots; exit 1", "exited with status 1 (no slots)"),
        ("exec sleep 60", "no progress"),
        ("exit 0", "before all its ranks"),
        ('shift 2; "$@" & "$@"; wait', "did not become one job"),
    ],
)
@pytest.mark.slow
def test_a_launcher_that_fails_hangs_or_belongs_to_another_mpi(rig, script, words):
    launcher = rig.folder / "launcher"
    launcher.write_text(f"#!/bin/sh\n{script}\n")
    launcher.chmod(0o755)
    (rig.use_a_copy() / "clrig-worker-mpi-mpich.launcher").write_text(f"{launcher}\n")
    trial = job(rig, rig.add("good"), mpi="mpich", ranks=2, flags=["--hang-after=1"], status=3).trial
    assert trial["outcome"] == "unsupported"
    assert words in trial["failure"]["message"]


@pytest.mark.parametrize(
    ("status", "words"), [(0, "ended before all its ranks"), (1, "exited with status 1")]
)
@pytest.mark.slow
def test_a_launcher_that_has_ended_before_clrig_hears_of_its_start(rig, status, words):
    folder = rig.use_a_copy()
    (folder / "clrig-supervisor").rename(folder / "clrig-supervisor.real")
    stand_in = Path(__file__).with_name("late_supervisor.py").read_text()
    for name, text in [
        ("clrig-supervisor", f"{sys.executable}\n{stand_in}"),
        ("gone", f"/bin/sh\nexit {status}\n"),
    ]:
        (folder / name).write_text("#!" + text)
        (folder / name).chmod(0o755)
    (folder / "clrig-worker-mpi-mpich.launcher").write_text(f"{folder / 'gone'}\n")
    trial = job(rig, rig.add("good"), mpi="mpich", ranks=2, status=3).trial
    assert trial["outcome"] == "unsupported"
    assert f"the launcher: {words}" in trial["failure"]["message"]
    wait_for(lambda: rig.processes() == {})


def test_a_missing_worker_is_unsupported_and_a_further_one_is_a_value_of_the_axis(rig):
    folder = rig.use_a_copy()
    for suffix in ("", ".launcher"):
        (folder / f"clrig-worker-mpi-mpich{suffix}").rename(folder / f"clrig-worker-mpi-site-4.0{suffix}")
    run = job(rig, rig.add("good"), mpi=["mpich", "site-4.0"], ranks=2)
    found = {trial["axes"]["mpi"]: trial for trial in run.trials}
    assert found["site-4.0"]["outcome"] == "pass"
    assert "built without mpich" in found["mpich"]["failure"]["message"]


@pytest.mark.slow
def test_cmake_adds_an_installation_by_its_wrapper_and_refuses_a_wrong_one(rig):
    def configure(entry):
        source, options = Path(__file__).parents[2], ["-DBUILD_TESTING=OFF", f"-DCLRIG_MPI={entry}"]
        command = ["cmake", "-GNinja", "-S", source, "-B", rig.folder / "build", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert configure(f"site={shutil.which('mpicc.mpich')}").returncode == 0
    launcher = rig.folder / "build/libexec/clrig/clrig-worker-mpi-site.launcher"
    assert launcher.read_text() == shutil.which("mpiexec.mpich") + "\n"
    assert "gives no libraries" in configure("site=/nowhere").stderr
    assert "is not NAME=" in configure("mpicc").stderr


@pytest.mark.parametrize("mpi", BOTH)
def test_a_job_listens_on_loopback_only_and_leaves_nothing_when_clrig_is_killed(rig, mpi):
    rig.env["SLURM_JOB_ID"], rig.env["SLURM_NODELIST"] = "7", "localhost"
    shared_memory = set(Path("/dev/shm").iterdir())
    axes = [f"--set={axis}" for axis in (f"mpi={mpi}", "ranks=2", "seconds=60", "workload=launch")]
    with rig.start("run", "mpi", f"--driver={rig.add('good')}", *axes, "--out=run") as process:

        def is_stepping(pid):
            return "launch.so" in Path(f"/proc/{pid}/maps").read_text()

        wait_for(lambda: sum(is_stepping(pid) for pid, name in rig.processes().items() if mpi in name) == 2)
        sockets = {
            link.readlink().name for pid in rig.processes() for link in Path(f"/proc/{pid}/fd").iterdir()
        }
        tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
        process.kill()
    rows = [line.split() for line in tables.splitlines()]
    own = [row[1] for row in rows if f"socket:[{row[9]}]" in sockets]
    assert own
    assert {address.partition(":")[0] for address in own} <= {"0100007F", "0" * 24 + "01000000"}
    wait_for(lambda: not rig.processes())
    assert list(rig.scratch.iterdir()) == []
    # Another test's MPI may be there for a while.
    wait_for(lambda: set(Path("/dev/shm").iterdir()) <= shared_memory)
