"""Builders for made-up report models, and a parser for the page they become."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from clrig_report.page import render
from clrig_report.reader import parse_model

DEVICE = {"id": "cpu", "model": "Xeon 8481C"}
METRICS = [
    {"name": "throughput", "unit": "steps/s", "better": "higher", "help": "Checked steps per second"},
    {"name": "gflops", "unit": "GFLOP/s", "better": "higher", "help": "Arithmetic rate"},
    {"name": "latency_p99_ms", "unit": "ms", "better": "lower", "help": "Slow steps"},
]


def summary(median):
    return {"median": median, "min": median * 0.9, "max": median * 1.1, "n": 10}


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
        "metric": "throughput",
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
    return {"margin_percent": 5.0, "confidence": 0.9, "comparisons": list(comparisons)} | changes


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
    return {"clrig_version": "0.1.0", "runs": [run()], "metrics": METRICS, "cells": list(cells)} | changes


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


def page(document):
    """The rendered report as an element tree."""
    parser = _Parser()
    parser.feed(render(parse_model(document)))
    return parser.tree.close()


def section(root, name):
    return root.find(f".//section[@id='{name}']")


def words(element):
    return " ".join("".join(element.itertext()).split())


def rows(root, name):
    found = section(root, name).findall(".//tbody/tr")
    return [[words(column) for column in row] for row in found if not row.get("class")]
