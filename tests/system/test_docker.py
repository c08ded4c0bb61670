"""The images, built and run by buildah, which needs no engine. See docs/install.md."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from rig import BUILD, conda_program, missing, trials_in
from roots import CACHE, USER, base, checked

SOURCE = Path(__file__).parents[2]
COMPOSE = SOURCE / "docker/compose.yaml"
DOCKERFILE = SOURCE / "docker/Dockerfile"
CONDA_POCLS = re.search(r'^ARG POCL="(.*)"$', DOCKERFILE.read_text(), re.MULTILINE)[1].split()
DRIVERS = {"cpu": ["pocl", *(f"pocl-{version}" for version in CONDA_POCLS)], "nvidia": ["nvidia"]}


@pytest.mark.parametrize("service", DRIVERS)
def test_a_services_command_suits_the_drivers_of_its_image(rig, service):
    for name in DRIVERS[service]:
        rig.add(name)
    command = yaml.safe_load(COMPOSE.read_text())["services"][service]["command"]
    (rig.folder / "results").mkdir()
    program, *arguments = shlex.split(command.replace("/results", "results"))
    rig.program = [BUILD / "bin" / program]
    # The gate objects only after clrig has accepted the plan.
    result = rig(*arguments, "--dry-run", status=3)
    assert "clrig made no run" in result.stderr
    assert set(DRIVERS[service]) <= set(re.findall(r"[\w.-]+", result.stdout))


def buildah(*arguments, status=0):
    """With storage of its own, which keeps the layers for next time."""
    if not shutil.which("buildah"):
        missing("buildah")
    storage = [f"--root={CACHE}/images", f"--runroot={CACHE}/run"]
    env = {"STORAGE_DRIVER": "overlay"} | os.environ | {"BUILDAH_ISOLATION": "chroot"}
    return checked(["unshare", "--mount", "buildah", *storage, *map(str, arguments)], status, env=env)


def image_of(name, path, place):
    """Stands in for an image from a registry."""
    if buildah("inspect", "--type=image", name, status=(0, 125)).returncode != 0:
        container = buildah("from", "scratch").stdout.strip()
        buildah("copy", container, path, place)
        buildah("commit", "--rm", container, name)
    return name


@pytest.fixture(scope="module")
def build():
    """Builds a service's image from the source."""
    micromamba = shutil.which("micromamba") or missing("micromamba")
    options = [
        f"--build-arg=BASE={image_of('localhost/base', base(), '/')}",
        f"--build-arg=MICROMAMBA={image_of('localhost/micromamba', micromamba, '/bin/micromamba')}",
    ]

    def build(service):
        how = service["build"]
        context = Path(how["context"])
        where = [f"--file={context / how['dockerfile']}", f"--target={how['target']}", context]
        buildah("build", "--layers", "--pull-never", f"--tag={service['image']}", *options, *where)

    yield build
    buildah("rm", "--all")


@pytest.fixture
def results(tmp_path):
    (tmp_path / "results").mkdir()
    os.chown(tmp_path / "results", USER, USER)
    return tmp_path / "results"


@pytest.fixture
def services(results):
    """As Docker Compose reads them, for a user whom the image does not know."""
    compose = CACHE / "compose/bin/docker-compose"
    if not compose.exists():
        channel = ["--override-channels", "--channel=conda-forge"]
        checked(
            [conda_program(), "create", "--yes", "--prefix", compose.parents[1], *channel, "docker-compose"]
        )
    env = os.environ | {"CLRIG_USER": f"{USER}:{USER}", "CLRIG_RESULTS": str(results)}
    config = checked([compose, "--file", COMPOSE, "--profile=nvidia", "config", "--format=json"], env=env)
    return json.loads(config.stdout)["services"]


def container_of(service):
    """A function that runs a command as the service would."""
    container = buildah("from", "--pull-never", service["image"]).stdout.strip()
    options = [f"--user={service['user']}", f"--network={service['network_mode']}"]
    options += [f"--volume={volume['source']}:{volume['target']}" for volume in service["volumes"]]
    return lambda *command, status=0: buildah("run", *options, container, "--", *command, status=status)


@pytest.mark.slow
def test_the_cpu_service_compares_every_pocl_and_leaves_the_report(build, services, results):
    build(services["cpu"])
    run = container_of(services["cpu"])
    ended = run(*services["cpu"]["command"], status=(0, 1))
    print(ended.stdout)

    trials = trials_in(results / "cpu/run")
    assert {trial["outcome"] for trial in trials} == {"pass"}
    versions = {trial["driver"]["name"]: trial["driver"]["version"] for trial in trials}
    assert sorted(versions) == sorted(DRIVERS["cpu"])
    assert all(versions[f"pocl-{version}"].startswith(version) for version in CONDA_POCLS)
    compared = json.loads(run("clrig", "compare", "cpu/run", "--json", status=ended.returncode).stdout)
    verdicts = [row["verdict"] for row in compared["comparisons"]]
    assert verdicts
    assert ("worse" in verdicts) == (ended.returncode == 1)
    report = results / "cpu/run/report.html"
    assert "<svg" in report.read_text()
    assert report.stat().st_uid == USER

    # What the image is said to have besides.
    run("clrig", "drivers", "add", "mine", "/etc/OpenCL/vendors/pocl.icd")
    for name, *case in [
        ("mpi", "mpi", "--set=mpi=openmpi,mpich", "--set=ranks=2"),
        ("gl", "gl-interop", "--set=path=host-copy", "--set=frames=5"),
        ("magick", "contention", "--set=workload=magick-resize", "--set=images=640x480"),
    ]:
        run("clrig", "run", *case, "--driver=mine", "--trials=1", "--no-report", f"--out={name}")
        assert {trial["outcome"] for trial in trials_in(results / name)} == {"pass"}


@pytest.mark.slow
def test_the_nvidia_service_fails_without_a_gpu(build, services, results):
    build(services["nvidia"])
    run = container_of(services["nvidia"])
    ended = run(*services["nvidia"]["command"], status=(2, 3))
    assert "libnvidia-opencl.so.1" in ended.stdout + ended.stderr
    assert (results / "nvidia/summary.md").read_text().startswith("# clrig failed")
    assert not (results / "nvidia-baseline").exists()
