"""Builders for made-up report models, and a parser for the page they become."""

import json
import os
import subprocess
import tempfile
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

from clrig_report.chart_set import ChartSet
from clrig_report.decoder import decode
from clrig_report.model import Model
from clrig_report.page import render

ROOT = Path(__file__).parents[2]
DEVICE = {"id": "cpu", "model": "Xeon 8481C"}
METRICS = [
    {"name": "throughput", "unit": "steps/s", "better": "higher", "help": "Checked steps per second"},
    {"name": "gflops", "unit": "GFLOP/s", "better": "higher", "help": "Arithmetic rate"},
    {"name": "latency_p99_ms", "unit": "ms", "better": "lower", "help": "Slow steps"},
]


@cache
def layouts():
    """The layouts that the real scenarios declare. A script stands in for Python and saves the model."""
    clrig = Path(os.environ.get("CLRIG_BUILD", ROOT / "build")) / "bin/clrig"
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "save-model")
        script.write_text('#!/bin/sh\n[ "$1" = -c ] || cp "$5" model.json\n')
        script.chmod(0o755)
        command = [clrig, "report", ROOT / "tests/stored/h100-ceiling", "--out=report.html"]
        subprocess.run(command, cwd=folder, env=os.environ | {"CLRIG_PYTHON": str(script)}, check=True)
        return json.loads(Path(folder, "model.json").read_text())["layouts"]


def parse_model(document):
    return decode(Model, document)


def summary(median, **changes):
    return {"median": median, "min": median * 0.9, "max": median * 1.1, "n": 10} | changes


def cell(series="old", processes=1, throughput=100.0, **changes):
    """With `throughput=None`, a cell in which every trial hung."""
    measured = throughput is not None
    return {
        "run": 0,
        "series": series,
        "scenario": "contention",
        "axes": {"workload": "fma", "processes": processes, "seconds": 2.0},
        "host": "node7",
        "device": DEVICE,
        "device_count": 1,
        "emulated": False,
        "trials": 10,
        "outcomes": {"pass" if measured else "hang": 10},
        "metrics": {"throughput": summary(throughput)} if measured else {},
        "warnings": [],
    } | changes


def comparison(verdict="worse", **changes):
    return {
        "scenario": "contention",
        "axes": {"workload": "fma", "processes": 2},
        "device": DEVICE,
        "baseline": "old",
        "candidate": "new",
        "baseline_version": "6.0",
        "candidate_version": "7.1",
        "title": "contention (fma)",
        "sides": "new against old",
        "metric": "throughput",
        "metric_title": "throughput",
        "unit": "steps/s",
        "better": "higher",
        "baseline_value": 100.0,
        "candidate_value": 3.0,
        "ratio": 0.03,
        "low": 0.029,
        "high": 0.031,
        "verdict": verdict,
        "reason": "",
        "emulated": False,
    } | changes


def analysis(*comparisons, **changes):
    return {"comparisons": list(comparisons)} | changes


def failure(outcome="hang", **changes):
    return {
        "signature": f"{outcome}:measure:clFinish",
        "outcome": outcome,
        "count": 3,
        "emulated": False,
        "failure": {"phase": "measure", "call": "clFinish", "message": "no progress", "output": "one\ntwo"},
        "stacks": "#0 futex_wait\n#1 clFinish",
        "evidence": "runs/a/evidence/000017",
        "where": [{"series": "new", "scenario": "health", "axes": {}, "device": DEVICE, "count": 3}],
    } | changes


def run(*drivers, **changes):
    sitting = {"started": "2026-01-05T09:30:00Z", "host": {"name": "node7"}, "drivers": list(drivers)}
    return {"path": "runs/a", "seed": 7, "planned": 80, "recorded": 80, "sittings": [sitting]} | changes


def model(*cells, **changes):
    settings = {"clrig_version": "0.1.0", "margin_percent": 5.0, "confidence": 0.9, "most_charts": 48}
    content = {"answer": answer(), "runs": [run()], "metrics": METRICS, "cells": list(cells)}
    return settings | content | {"layouts": layouts()} | changes


def answer(**changes):
    return {"tone": "good", "headline": ["All 80 trials passed."]} | changes


def time_series(values, **changes):
    points = [
        {"day": f"2026-01-{day + 1:02}", "value": value, "driver": "old"} for day, value in enumerate(values)
    ]
    return {"title": "fork", "metric": "throughput", "runs": len(values), "points": points} | changes


def verdict(text="name"):
    """A run of verify or bisect, with `text` in every free-form string. Its middle column is empty."""
    verdict_summary = {"verdict": text, "tone": "bad", "reason": text, "lines": [text], "notes": [text]}
    table = {"headings": [text, "why", "is"], "rows": [[text, "", ""], [text, "", text]], "emulated": False}
    return model(verdict_summary=verdict_summary | table)


def everything(text="name", emulated=False):
    """A model that fills every section, with `text` in every free-form string."""
    flag = {"emulated": emulated}

    def texts(*names):
        return dict.fromkeys(names, text)

    device = texts("id", "model")
    common = {"scenario": text, "axes": {"processes": 1, text: text}, "device": device} | flag
    driver = (
        texts("name", "version", "platform", "library", "build_id", "loader")
        | flag
        | {
            "env": {text: text},
            "inject": [text],
            "devices": [texts("id", "model", "name", "type", "vendor")],
            "gpus": [texts("id", "driver_version", "vbios", "compute_mode")],
        }
    )
    detail = texts("phase", "check", "call", "code_name", "signal_name", "message", "output", "diagnosis")
    where = [common | texts("series", "driver", "hosts", "expected") | {"count": 1}]
    repro = texts("run_command_line", "setup_command_line", "bundle_command_line") | {"notes": [text]}
    curve = common | {
        "host": text,
        "warnings": [text],
        "metrics": {name: summary(5) for name in ("throughput", text)},
        "ceiling": {"processes": 8, "other_work": text},
    }
    limits = common | {
        "axes": texts("start", "mode", "enforce", "context", "at", "signal", "benchmark"),
        "driver": {"name": text, "version": text + "1"},
        "metrics": {
            name: summary(1) for name in ("max_processes", "first_admitted", "recovery_s", "percent_of_limit")
        },
        "observed": [texts("result", "message", "call", "code_name", "resource") | {"count": 1}],
        "facts": texts("unit", "shape"),
        "warnings": [text],
    }
    point = texts("lead", "detail", "known", "state") | flag | {"section": "failures", "tone": "bad"}
    square = {"marks": [{"kind": "fails", "text": text}], "remarks": [text]} | flag
    row = comparison(
        **texts("baseline", "reason", "title", "sides", "metric_title", "unit", "expected"), **common
    )
    readings = [texts("day", "driver") | flag | {"value": value} for value in (1, 2)]
    fits = [{"processes": 1, "devices_serving": 3}, {"processes": 2, "rejected": text}]
    members = [{"host": text, "speed": 0.5, "rank": 1, "named": True}, {"host": text, "speed": 1, "rank": 2}]
    return model(
        cell(text, **curve | {"best_by": "throughput"}),
        cell(text, **curve | {"axes": {"processes": 2, text: text}}),
        *(
            cell(text, **limits | {"scenario": name})
            for name in ("ceiling", "compute-mode", "kill-restart", "micro")
        ),
        answer=answer(
            **texts("devices", "drivers"),
            headline=[text, text],
            emulation="emulated" if emulated else "",
            cautions=[text],
            lists=[{"title": text, "points": [point], "more": 2}],
        ),
        overview=[
            {
                "device": text,
                "columns": [texts("series", "version")],
                "rows": [texts("scenario", "work", "help") | {"squares": [square]}],
            }
        ],
        runs=[run(driver, path=text)],
        metrics=[{"name": name, "unit": text, "help": text} for name in curve["metrics"]],
        comparison=analysis(row, notes=[text], findings=[text], counts={"worse": 1}),
        failures=[failure(signature=text, failure=detail, stacks=text, where=where, repro=repro, **flag)],
        history=texts("answer", "totals")
        | {
            "events": [point],
            "series": [time_series([1, 2], **texts("title", "device", "metric", "unit"), points=readings)],
            "notes": [text],
        },
        sizing=texts("question", "unit")
        | {
            "answer": [text],
            "notes": [text],
            "setups": [
                texts("title", "confirm", "confirm_host", "devices", "workers")
                | flag
                | {"chosen": 1, "counts": fits}
            ],
        },
        sharing=[
            texts("title", "unit", "advice") | flag | {"rows": [{"mode": text, "workers": 2, "rate": 1}]}
        ],
        fleet=texts("verdict", "summary")
        | {
            "named": [{"host": text, "findings": [texts("kind", "text")]} | flag],
            "groups": [texts("model", "driver", "metric") | flag | {"members": members}],
        },
        omissions=[texts("text", "rest") | {"section": "cells"}],
    )


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag, f"</{tag}> closes another element"

    def handle_data(self, data):
        self.tree.data(data)


def page(document, chart_set=None):
    """The rendered report as an element tree."""
    parser = _Parser()
    parser.feed(render(parse_model(document), chart_set or ChartSet()))
    return parser.tree.close()


def chart_of(root, name):
    return section(root, name).find(".//svg")


def section(root, name):
    return root.find(f".//section[@id='{name}']")


def words(element):
    return " ".join("".join(element.itertext()).split())


def rows(root, name):
    found = section(root, name).findall(".//tbody/tr")
    return [[words(column) for column in row] for row in found if row.get("class") not in ("group", "more")]
