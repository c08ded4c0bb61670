"""What the .deb and the tarball hold and, on request, how they do on bare systems. See docs/install.md."""

import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from rig import BUILD, missing, trials_in
from roots import HOME, Root, checked

SOURCE = Path(__file__).parents[2]
PYTHON_ADVICE = "Everything else works without it"


@pytest.fixture(scope="module")
def packages(request, tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        missing("dpkg-dev")
    if "CMAKE_BUILD_TYPE:STRING=Release" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("only a release build is packed")
    folder = tmp_path_factory.mktemp("packages")
    quick = [] if request.config.getoption("markexpr") else ["-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"]
    # Nothing in a package may depend on the umask.
    checked(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, *quick], umask=0o077)
    shutil.rmtree(folder / "_CPack_Packages")
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    return next(packages.glob("clrig_*.deb"))


@pytest.fixture(scope="module")
def tarball(packages):
    return next(packages.glob("clrig-*.tar.gz"))


@pytest.fixture(scope="module")
def unpacked(packages, deb, tarball):
    """The prefix in each package."""
    checked(["dpkg-deb", "--extract", deb, packages / "deb"])
    (packages / "tar").mkdir()
    checked(["tar", "--extract", "--same-permissions", "--file", tarball, "--directory", packages / "tar"])
    (top,) = (packages / "tar").iterdir()
    assert [path.name for path in (packages / "deb").iterdir()] == ["usr"]
    return {"deb": packages / "deb/usr", "tarball": top.rename(packages / "moved here")}


@pytest.fixture(params=["deb", "tarball"])
def prefix(request, unpacked):
    return unpacked[request.param]


def files_in(folder, pattern="*"):
    return {path.relative_to(folder) for path in folder.rglob(pattern) if path.is_file()}


def binaries_in(folder):
    return [folder / name for name in files_in(folder) if (folder / name).read_bytes()[:4] == b"\x7fELF"]


def dynamic(binary, tag):
    return re.findall(rf"\((?:{tag})\).*\[(.*)\]", checked(["readelf", "--dynamic", binary]).stdout)


def test_a_package_has_every_part(prefix):
    for folder in ("bin", "libexec"):
        assert files_in(prefix / folder) == files_in(BUILD / folder)
    for installed, source, pattern in [
        ("share/clrig/plans", "benchmarks/plans", "*.toml"),
        ("share/clrig/python", "reports", "*"),
        ("share/clrig/schema", "docs/schema", "*.json"),
        ("share/cmake/clrig", "cmake/package", "*"),
    ]:
        wanted = {
            name
            for name in files_in(SOURCE / source, pattern)
            if not {"__pycache__", "win32"} & set(name.parts)
        }
        assert wanted <= files_in(prefix / installed)


def test_both_have_every_man_page(unpacked):
    pages = {page.name: page.read_bytes() for page in SOURCE.glob("docs/*.1")}
    plain, packed = (unpacked[kind].glob("share/man/man1/*") for kind in ("tarball", "deb"))
    assert {page.name: page.read_bytes() for page in plain} == pages
    assert {page.stem: gzip.decompress(page.read_bytes()) for page in packed} == pages


def test_the_manual_is_whole_and_its_links_work(prefix):
    manual = prefix / "share/doc/clrig"
    assert {page.relative_to(SOURCE) for page in SOURCE.glob("docs/*.md")} <= files_in(manual)
    assert not (manual / "docs/sample").exists()
    assert "](docs/" in (manual / "README.md").read_text()
    for page in manual.rglob("*.md"):
        text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for target in re.findall(r"""(?:\]\(|src=")([^)"#\s]+)""", text):
            assert "://" in target or (page.parent / target).exists(), f"{page.name} links to {target}"


def test_all_can_read_a_package_and_only_its_owner_write(prefix):
    for path in [prefix, *prefix.rglob("*")]:
        assert path.stat().st_mode & 0o7777 in ([0o755] if path.is_dir() else [0o644, 0o755]), path


def test_nothing_leads_back_to_the_build(prefix):
    binaries = binaries_in(prefix)
    assert prefix / "bin/clrig" in binaries
    for binary in binaries:
        for path in dynamic(binary, "RPATH|RUNPATH"):
            assert re.fullmatch(r"\$ORIGIN(/\.\.)+/lib/clrig", path), binary
    for name in files_in(prefix):
        assert str(BUILD.resolve()).encode() not in (prefix / name).read_bytes(), name


def test_the_tarball_has_its_libraries_and_their_licences(unpacked):
    folder = unpacked["tarball"]
    bundled = {path.name for path in (folder / "lib/clrig").iterdir()}
    needed = {name for binary in binaries_in(folder) for name in dynamic(binary, "NEEDED")}
    hosts = r"ld-.*|lib(c|m|gcc_s|stdc\+\+|OpenCL|mpi|mpich)\.so\..*"
    assert {name for name in needed if not re.fullmatch(hosts, name)} == bundled

    licences = folder / "share/doc/clrig/licences"
    texts = [path.read_text() for path in licences.glob("bundled/*")]
    assert {name for text in texts for name in re.match("Covers: (.*)", text)[1].split(", ")} == bundled
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (licences / "common-licenses/LGPL-3").read_text()


def test_a_package_has_the_licences_of_what_is_built_in(prefix):
    licences = prefix / "share/doc/clrig/licences"
    assert [path.read_text() for path in licences.glob("UNKNOWN.txt")] == []
    covered = " ".join(path.read_text().partition("\n")[0] for path in licences.glob("built-in/*"))
    names = ["CLI11", "libjpeg", "libOpenCL", "libpcre2", "libpng", "libstdc++", "nlohmann_json"]
    names += ["ImageMagick"] if (prefix / "libexec/clrig/clrig-worker-magick").exists() else []
    assert [name for name in names if name not in covered] == []


def test_the_deb_depends_on_what_every_run_needs_and_no_more(deb, unpacked):
    depends, recommends, suggests = (
        checked(["dpkg-deb", "--field", deb, field]).stdout for field in ("Depends", "Recommends", "Suggests")
    )
    assert all(name in depends for name in ("libc6", "libdw1", "libbenchmark", "libopencl1"))
    assert not re.search("mpi|python|pocl|libe?gl|vulkan", depends)
    assert all(name in recommends for name in ("opencl-icd", "python3-matplotlib", "python3-jinja2"))
    assert all(name in suggests for name in ("mpich", "openmpi-bin", "libegl1"))
    assert not (unpacked["deb"] / "lib").exists()


@pytest.fixture
def root(tmp_path):
    with Root.fresh(tmp_path / "root") as made:
        yield made


def main_job(root, clrig, draws):
    """Compares pocl with a slowed copy of itself, as a user with no network."""
    assert root.as_user("id -u").stdout.strip() != "0"
    slowed = "/etc/OpenCL/vendors/pocl.icd --inject clEnqueueNDRangeKernel:slow=20ms"
    root.as_user(f"rm -rf job && {clrig} drivers add slowed {slowed}")
    axes = "--set workload=launch --set seconds=0.2"
    ran = root.as_user(f"{clrig} run contention --driver pocl --driver slowed {axes} --out job", (0, 1))
    trials = trials_in(root.home / "job")
    assert {(trial["driver"]["name"], trial["outcome"]) for trial in trials} == {
        ("pocl", "pass"),
        ("slowed", "pass"),
    }
    rows = json.loads(root.as_user(f"{clrig} compare job --json", 1).stdout)["comparisons"]
    assert "worse" in [row["verdict"] for row in rows]
    assert "slowed" in root.as_user(f"{clrig} export job --format csv").stdout

    reported = root.as_user(f"{clrig} report job --out again.html", 0 if draws else 3)
    if draws:
        assert all("<svg" in (root.home / name).read_text() for name in ("job/report.html", "again.html"))
    else:
        assert PYTHON_ADVICE in ran.stderr
        assert PYTHON_ADVICE in reported.stderr


def trials_of(root, clrig, case, status=0):
    root.as_user(f"rm -rf case && {clrig} run {case} --driver pocl --trials 1 --no-report --out case", status)
    return trials_in(root.home / "case")


MPI = "mpi --set mpi=openmpi,mpich --set ranks=1,2"
OPENGL = "gl-interop --set path=host-copy --set frames=5"


def other_workers(root, clrig):
    """Those that need nothing more run, and the rest name what they lack."""
    for case in (
        "contention --set workload=magick-resize --set images=640x480",
        "micro --set benchmark=fp32",
    ):
        assert [trial["outcome"] for trial in trials_of(root, clrig, case)] == ["pass"]
    for case, library in [(MPI, r"libmpi(ch)?\.so|no launcher"), (OPENGL, r"libEGL\.so")]:
        for trial in trials_of(root, clrig, case, status=3):
            assert trial["outcome"] == "unsupported"
            assert re.search(library, trial["failure"]["message"])


@pytest.mark.slow
def test_the_deb_alone_then_with_a_driver_then_with_its_suggestions(root, deb):
    shutil.copyfile(deb, root.folder / "tmp" / deb.name)
    root.install(f"/tmp/{deb.name}")
    assert not root.has("python3")
    assert "no OpenCL" in root.as_user("clrig run contention", 3).stderr

    root.install("pocl-opencl-icd")
    assert not root.has("python3")
    main_job(root, "clrig", draws=False)
    other_workers(root, "clrig")

    root.install(*checked(["dpkg-deb", "--field", deb, "Suggests"]).stdout.replace(",", "").split())
    for case in (MPI, OPENGL):
        assert {trial["outcome"] for trial in trials_of(root, "clrig", case)} == {"pass"}


@pytest.mark.slow
def test_the_deb_with_its_recommendations_draws_and_leaves_nothing_behind(root, deb):
    shutil.copyfile(deb, root.folder / "tmp" / deb.name)
    root.install(f"/tmp/{deb.name}", recommends=True)
    main_job(root, "clrig", draws=True)
    # Only root could leave something in the package's folders.
    root.as_root(f"clrig report {HOME}/job --out /tmp/report.html")
    assert root.as_root("dpkg --verify clrig").stdout == ""
    root.as_root("apt-get remove -y -qq clrig")
    assert root.as_root("find /etc /usr /var/lib /var/cache -iname '*clrig*'").stdout == ""


@pytest.mark.slow
def test_lintian_accepts_the_deb(deb):
    checked([shutil.which("lintian") or missing("lintian"), "--fail-on=error,warning", deb])


@pytest.mark.slow
def test_the_tarball_runs_anywhere_with_only_a_driver(root, tarball):
    root.install("pocl-opencl-icd")
    assert not root.has("python3")
    shutil.copyfile(tarball, root.home / tarball.name)
    with tarfile.open(tarball) as archive:
        top = Path(archive.next().name).parts[0]
    root.as_user(f"""
        tar xf {tarball.name}
        mkdir -p 'my tools' bin
        mv {top} 'my tools/é rig'
        chmod -R a-w 'my tools'
        ln -s '../my tools/é rig/bin/clrig' bin/""")
    main_job(root, "bin/clrig", draws=False)
    other_workers(root, "bin/clrig")


@pytest.mark.slow
def test_a_build_from_a_git_url_as_the_manual_says(root):
    """Of the last commit."""
    section = (SOURCE / "docs/install.md").read_text().partition("## From source")[2]
    commands = re.search(r"(?s)```sh\n(.*?)```", section)[1].replace(" URL ", f" file://{HOME}/origin.git ")
    checked(["git", "clone", "--bare", "--no-local", "--quiet", SOURCE, root.home / "origin.git"])
    root.install("sudo")
    root.as_root(f"chown -R --reference={HOME} {HOME} && echo 'ALL ALL=NOPASSWD: ALL' >/etc/sudoers.d/all")
    root.as_user(f"{commands}\nclrig --version", network=True)
    root.as_user("rm -rf clrig origin.git .cache")
    assert not list(root.home.rglob("CMakeCache.txt"))
    main_job(root, ".local/bin/clrig", draws=True)
    for trial in trials_of(root, ".local/bin/clrig", MPI, status=3):
        assert "built without" in trial["failure"]["message"]
