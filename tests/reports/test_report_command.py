"""The command line: files, exit statuses and messages."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import clrig_report
from report_models import analysis, cell, comparison, model

GOOD = json.dumps(model(cell("old"), cell("新"), cell("old", 2, None), a_field_from_the_future=1))


def report(folder, *arguments, python_flags=(), **environment):
    package_root = Path(clrig_report.__file__).parents[1]
    return subprocess.run(
        [sys.executable, *python_flags, "-m", "clrig_report", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(package_root)} | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def assert_refused(result, status, message):
    assert result.returncode == status
    (line,) = result.stderr.splitlines()
    assert message in line


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.json").write_text(GOOD)
    return tmp_path


def test_one_model_gives_the_same_bytes_in_any_environment(folder):
    assert report(folder, "model.json", "a.html", PYTHONHASHSEED="1").returncode == 0
    (folder / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\nsavefig.bbox: tight\n")
    result = report(folder, "model.json", "b.html", PYTHONHASHSEED="2", MPLBACKEND="absent", LC_ALL="C")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert (folder / "a.html").read_bytes() == (folder / "b.html").read_bytes()


def test_an_old_report_is_replaced_not_rewritten(folder):
    out = folder / "out.html"
    out.write_text("previous")
    with out.open() as reader:
        assert report(folder, "model.json", "out.html").returncode == 0
        assert reader.read() == "previous"
    assert out.read_bytes().endswith(b"</html>\n")
    assert out.stat().st_mode == (folder / "model.json").stat().st_mode
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "out.html"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(GOOD[:50], "not JSON", id="truncated"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        ([], "the model must be an object"),
        ({}, "runs is missing"),
        (model(cells=3), "cells must be a list"),
        (model(cell(series=7)), "cells[0].series must be a string"),
        (model(cell(trials=-1)), "cells[0].trials must not be negative"),
        (model(cell(processes=1.5)), "cells[0].axes.processes must be a whole number"),
        (model(cell(throughput=float("nan"))), "cells[0].metrics.throughput.median must be a finite number"),
        (model(comparison=analysis(comparison("so\nso"))), r'verdict "so\nso"'),
    ],
)
def test_a_bad_model_gets_one_line_and_leaves_the_old_report(folder, content, message):
    (folder / "model.json").write_text(content if isinstance(content, str) else json.dumps(content))
    (folder / "out.html").write_text("previous")
    assert_refused(report(folder, "model.json", "out.html"), 2, message)
    assert (folder / "out.html").read_text() == "previous"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "usage"),
        (["absent.json", "out.html"], 2, "absent.json: cannot read"),
        (["model.json", "absent/out.html"], 3, "cannot write absent/out.html"),
        (["model.json", "out.html", "charts", "gif"], 2, "usage"),
        (["model.json", "."], 3, "not a regular file"),
    ],
)
def test_bad_arguments_get_one_line(folder, arguments, status, message):
    assert_refused(report(folder, *arguments), status, message)


def test_missing_dependencies_are_named(folder):
    assert_refused(report(folder, "model.json", "out.html", python_flags=["-S"]), 3, "matplotlib and Jinja2")
