"""`clrig report` as users run it. What it decides is tested in test_report_answer.py."""

import html
import re
import subprocess
from xml.etree import ElementTree

import pytest

from made_up_runs import EVIDENCE, LONG_STACKS, SHAPES, failed, many_cells, trial, write_run
from rig import BUILD, signature, trials_in


def commands(run, kind):
    found = re.findall(
        f'<pre class="command {kind}">(.*?)</pre>', (run / "report.html").read_text(), re.DOTALL
    )
    return list(map(html.unescape, found))


def paste(rig, command, status):
    """Into a shell, in a new folder. Returns the runs that it made."""
    folder = rig.folder / f"pasted-{len(list(rig.folder.iterdir()))}"
    folder.mkdir()
    env = rig.env | {"PATH": f"{BUILD / 'bin'}:{rig.env['PATH']}", "CLRIG_PYTHON": "false"}
    result = subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return list(folder.glob("clrig-runs/*"))


@pytest.mark.slow
def test_the_pages_commands_bring_a_planted_fault_back_on_a_host_without_the_driver(rig):
    bad = rig.add("bad", "clCreateContext:error=-6", REMARK="it's $odd")
    run = rig.contention(bad, processes=2, status=1, report=True)
    rig("drivers", "remove", bad)
    paste(rig, commands(run.path, "setup")[0], 0)
    assert (
        next(one for one in rig.json("drivers", "list")["drivers"] if one["name"] == bad)["env"]["REMARK"]
        == "it's $odd"
    )
    (again,) = paste(rig, commands(run.path, "run")[0], 1)
    assert {signature(one) for one in trials_in(again)} == {signature(run.trial)}
    assert trials_in(again)[0]["axes"] == run.trial["axes"]


@pytest.mark.slow
def test_the_pages_command_runs_the_users_program_with_the_very_same_words(rig):
    words = ["it's", "a  b", "$(touch pwned)", "<b>&amp;", "new\nline", "\u202eé\\", "", "--out"]
    program = ["sh", "-c", 'printf "%s|" "$@" "$GREETING" >>seen; exit 7', "sh", *words]
    flags = ["--with=env=GREETING=a 'b'", "--with=time_limit=30"]
    run = rig.run(
        "contention", rig.add("pocl"), seconds=0.05, program=program, flags=flags, status=1, report=True
    )
    seen = rig.folder / "seen"
    seen.unlink()
    (again,) = paste(rig, commands(run.path, "run")[0], 1)
    assert seen.read_text().startswith("|".join([*words, "a 'b'", ""]))
    assert {signature(one) for one in trials_in(again)} == {signature(run.trial)}
    assert not list(rig.folder.rglob("pwned"))


@pytest.mark.slow
def test_charts_are_saved_under_safe_names_and_hostile_text_stays_text(rig):
    nasty = "../<script>$x^$\u202e\x1b/"
    changes = {"device": {"id": nasty, "model": nasty}, "emulated": True}
    trials = [trial("a", 10, **changes), trial("a", None, 2, evidence=EVIDENCE, **changes)]
    trials = [
        one | {"driver": {"name": "a", "version": nasty}, "axes": one["axes"] | {"workload": nasty}}
        for one in trials
    ]
    run = write_run(rig.folder / "run", trials, b"#0 \xff\xfe</pre><script>\0", note=nasty)
    for kind in ("svg", "png"):
        rig("report", run, "--charts=out/charts", f"--chart-format={kind}")
    files = sorted((rig.folder / "out").rglob("*.*"))
    assert [(file.parent.name, file.name[:22], file.suffix) for file in files] == [
        ("charts", name, suffix)
        for name in ("01-EMULATED-throughput", "02-EMULATED-p99-latenc")
        for suffix in (".png", ".svg")
    ]
    assert files[0].read_bytes().startswith(b"\x89PNG")
    drawn = "".join(ElementTree.parse(files[1]).getroot().itertext())
    assert r"../<script>$x^$\u202e\x1b/" in drawn
    assert "EMULATED" in drawn
    page = (run / "report.html").read_text()
    assert "<script" not in page
    assert page.replace("\n", "").isprintable()
    assert "#0 \ufffd\ufffd&lt;/pre&gt;" in page


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--chart-format=png"], "needs --charts"),
        (["--charts=c", "--chart-format=gif"], 'takes svg or png, not "gif"'),
        (["--charts=run/run.json"], "expected the name of a folder"),
        (["--p99-ms=5"], "need --demand"),
        (["--demand=lots"], "--demand takes"),
    ],
)
def test_flags_that_make_no_sense_are_refused(rig, flags, message):
    run = write_run(rig.folder / "run", [trial("a", 10)])
    assert message in rig("report", run, *flags, status=2).stderr
    assert not (run / "report.html").exists()


def test_a_python_without_matplotlib_is_named_with_what_still_works(rig):
    bare = rig.folder / "bare-python"
    bare.write_text('#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n')
    bare.chmod(0o755)
    rig.env["CLRIG_PYTHON"] = str(bare)
    message = rig("report", write_run(rig.folder / "run", [trial("a", 10)]), status=3).stderr
    for part in (str(bare), "python3-matplotlib", "Everything else works without it"):
        assert part in message


def assert_small_and_honest(rig, run):
    worse = sum(row["verdict"] == "worse" for row in rig.json("compare", run, status=1)["comparisons"])
    rig("report", run)
    page = (run / "report.html").read_bytes()
    assert len(page) < 10_000_000
    assert f"<b>{worse:,}</b> worse".encode() in page
    return page.decode()


@pytest.mark.slow
def test_a_page_that_would_be_too_large_is_drawn_again_with_less(rig):
    """The stacks alone would take 8 MB, even after they were clipped."""
    crashes = [
        trial("new", None, evidence=EVIDENCE) | failed(f"crash:{number}", "'" * 5000)
        for number in range(2000)
    ]
    trials = [
        *many_cells(20),
        *(one | {"failure": one["failure"] | {"output": "&" * 5000}} for one in crashes),
    ]
    page = assert_small_and_honest(rig, write_run(rig.folder / "run", trials, b'"' * 100_000))
    assert "Only 50 of 2,000 groups of failures are listed" in page


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_100000_trials_of_any_shape_make_a_page_under_10_mb(rig, shape):
    assert_small_and_honest(rig, write_run(rig.folder / "run", SHAPES[shape](100_000), LONG_STACKS.encode()))
