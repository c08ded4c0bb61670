"""From the model's JSON to its types. Unknown fields are ignored."""

import json
from pathlib import Path

from . import model, views_reader
from .fields import Fields, ModelError


def read_model(path: Path) -> model.Model:
    try:
        # A driver's output need not be UTF-8.
        document = json.loads(path.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise ModelError(f"cannot read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"not JSON: {error}") from error
    return parse_model(document)


def parse_model(document: object) -> model.Model:
    fields = Fields(document)
    fields.require("runs", "cells", "answer", "most_charts")
    return model.Model(
        clrig_version=fields.text("clrig_version"),
        margin_percent=fields.required_number("margin_percent"),
        confidence=fields.required_number("confidence"),
        most_charts=fields.count("most_charts"),
        largest_page=fields.integer("largest_page"),
        answer=views_reader.answer(fields.child("answer")),
        overview=[views_reader.grid(grid) for grid in fields.children("overview")],
        history=views_reader.history(fields.child("history")) if fields.has("history") else None,
        sizing=views_reader.sizing(fields.child("sizing")) if fields.has("sizing") else None,
        omissions=[views_reader.omission(one) for one in fields.children("omissions")],
        runs=[_run(run) for run in fields.children("runs")],
        metrics={metric.name: metric for metric in map(_metric, fields.children("metrics"))},
        cells=[_cell(cell) for cell in fields.children("cells")],
        analysis=_analysis(fields.child("comparison")) if fields.has("comparison") else None,
        statement=_statement(fields.child("statement")) if fields.has("statement") else None,
        fleet=_fleet(fields.child("fleet")) if fields.has("fleet") else None,
        failures=[_failure(failure) for failure in fields.children("failures")],
    )


def _device(fields: Fields) -> model.Device:
    return model.Device(fields.text("id"), fields.text("model"))


def _metric(fields: Fields) -> model.Metric:
    fields.require("name")
    return model.Metric(fields.text("name"), fields.text("unit"), fields.text("better"), fields.text("help"))


def _interval(summary: Fields) -> tuple[float, float] | None:
    if not summary.has("interval"):
        return None
    ends = summary.child("interval")
    return ends.required_number("low"), ends.required_number("high")


def _ceiling(fields: Fields) -> model.Ceiling:
    return model.Ceiling(
        fields.required_number("processes"), fields.flag("lower_bound"), fields.text("other_work")
    )


def _summaries(metrics: Fields) -> dict[str, model.Summary]:
    summaries = {}
    for name in metrics.names():
        fields = metrics.child(name)
        median, n = fields.number("median"), fields.integer("n")
        if median is not None and n != 0:
            summaries[name] = model.Summary(
                median,
                fields.number("min"),
                fields.number("max"),
                n,
                fields.flag("lower_bound"),
                _interval(fields),
            )
    return summaries


def _observation(fields: Fields) -> model.Observation:
    return model.Observation(
        result=fields.text("result"),
        message=fields.text("message"),
        call=fields.text("call"),
        code=fields.integer("code"),
        code_name=fields.text("code_name"),
        resource=fields.text("resource"),
        count=fields.count("count"),
    )


def _basis(owner: Fields) -> model.Basis | None:
    fields = owner.child("basis")
    return model.Basis(fields.text("kind") == "promised", fields.text("why")) if fields.has("kind") else None


def _cell(fields: Fields) -> model.Cell:
    fields.require("series", "scenario")
    axes, outcomes = fields.child("axes"), fields.child("outcomes")
    return model.Cell(
        run=fields.count("run"),
        series=fields.text("series"),
        driver_version=fields.child("driver").text("version"),
        scenario=fields.text("scenario"),
        axes=axes.as_texts(),
        processes=axes.count("processes") or None,
        host=fields.text("host"),
        device=_device(fields.child("device")),
        device_count=fields.count("device_count"),
        emulated=fields.flag("emulated"),
        basis=_basis(fields),
        trials=fields.count("trials"),
        outcomes={name: outcomes.count(name) for name in outcomes.names() if outcomes.count(name)},
        rate_metric=fields.text("rate_metric"),
        metrics=_summaries(fields.child("metrics")),
        urgency=fields.count("urgency"),
        best_by=fields.text("best_by"),
        best_is_clear=fields.flag("best_is_clear"),
        ceiling=_ceiling(fields.child("ceiling")) if fields.has("ceiling") else None,
        observed=[_observation(seen) for seen in fields.children("observed")],
        remarks=fields.texts("remarks"),
        facts=fields.child("facts").as_texts(),
        warnings=fields.texts("warnings"),
    )


def _analysis(fields: Fields) -> model.Analysis:
    return model.Analysis(
        notes=fields.texts("notes"),
        findings=fields.texts("findings"),
        never_failed=fields.count("never_failed"),
        comparisons=[_comparison(row) for row in fields.children("comparisons")],
    )


def _comparison(fields: Fields) -> model.Comparison:
    fields.require("scenario", "metric", "verdict")
    verdict = fields.text("verdict")
    if verdict not in model.VERDICTS:
        raise ModelError(f'a comparison has the verdict "{verdict}"; expected {", ".join(model.VERDICTS)}')
    return model.Comparison(
        scenario=fields.text("scenario"),
        axes=fields.child("axes").as_texts(),
        device=_device(fields.child("device")),
        baseline=fields.text("baseline"),
        candidate=fields.text("candidate"),
        baseline_version=fields.text("baseline_version"),
        candidate_version=fields.text("candidate_version"),
        title=fields.text("title"),
        sides=fields.text("sides"),
        position=fields.count("position"),
        metric=fields.text("metric"),
        metric_title=fields.text("metric_title"),
        unit=fields.text("unit"),
        better=fields.text("better"),
        baseline_value=fields.number("baseline_value"),
        candidate_value=fields.number("candidate_value"),
        ratio=fields.number("ratio"),
        low=fields.number("low"),
        high=fields.number("high"),
        baseline_lower_bound=fields.flag("baseline_lower_bound"),
        candidate_lower_bound=fields.flag("candidate_lower_bound"),
        confidence=fields.number("confidence"),
        verdict=verdict,
        reason=fields.text("reason"),
        probably_worse=fields.flag("probably_worse"),
        more_trials=fields.integer("more_trials"),
        expected=fields.text("expected"),
        emulated=fields.flag("emulated"),
    )


def _statement(fields: Fields) -> model.Statement:
    fields.require("verdict")
    return model.Statement(
        verdict=fields.text("verdict"),
        tone=fields.text("tone"),
        reason=fields.text("reason"),
        lines=fields.texts("lines"),
        headings=fields.texts("headings"),
        rows=fields.table("rows"),
        notes=fields.texts("notes"),
        emulated=fields.flag("emulated"),
    )


def _fleet(fields: Fields) -> model.Fleet:
    fields.require("verdict", "summary")
    return model.Fleet(
        verdict=fields.text("verdict"),
        summary=fields.text("summary"),
        named=[_named(named) for named in fields.children("named")],
        doubts=fields.texts("doubts"),
        notes=fields.texts("notes"),
        groups=[_peers(group) for group in fields.children("groups")],
    )


def _named(fields: Fields) -> model.Named:
    return model.Named(
        host=fields.text("host"),
        device=_device(fields.child("device")) if fields.has("device") else None,
        emulated=fields.flag("emulated"),
        findings=[(one.text("kind"), one.text("text")) for one in fields.children("findings")],
        differences=[
            (one.text("what"), one.text("here"), one.text("peers")) for one in fields.children("differences")
        ],
    )


def _peers(fields: Fields) -> model.Peers:
    return model.Peers(
        model=fields.text("model"),
        driver=fields.text("driver"),
        metric=fields.text("metric"),
        named_below=fields.number("named_below"),
        emulated=fields.flag("emulated"),
        members=[
            model.Member(one.text("host"), speed, one.count("rank"), one.flag("named"))
            for one in fields.children("members")
            if (speed := one.number("speed")) is not None
        ],
    )


def _failure(fields: Fields) -> model.Failure:
    fields.require("signature", "outcome")
    detail = fields.child("failure")
    return model.Failure(
        signature=fields.text("signature"),
        outcome=fields.text("outcome"),
        count=fields.count("count"),
        emulated=fields.flag("emulated"),
        basis=_basis(fields),
        phase=detail.text("phase"),
        check=detail.text("check"),
        call=detail.text("call"),
        code=detail.integer("code"),
        code_name=detail.text("code_name"),
        signal=detail.integer("signal"),
        signal_name=detail.text("signal_name"),
        message=detail.text("message", keep="\n\t"),
        diagnosis=detail.text("diagnosis"),
        output=detail.text("output", keep="\n\t"),
        stacks=fields.text("stacks", keep="\n\t"),
        evidence=fields.text("evidence"),
        where=[_occurrence(place) for place in fields.children("where")],
        places=fields.count("places"),
        recipe=_recipe(fields.child("recipe")),
    )


def _recipe(fields: Fields) -> model.Recipe:
    return model.Recipe(
        setup=fields.text("setup_command_line"),
        run=fields.text("run_command_line"),
        bundle=fields.text("bundle_command_line"),
        notes=fields.texts("notes"),
    )


def _occurrence(fields: Fields) -> model.Occurrence:
    return model.Occurrence(
        series=fields.text("series"),
        driver=fields.text("driver"),
        scenario=fields.text("scenario"),
        axes=fields.child("axes").as_texts(),
        device=_device(fields.child("device")),
        hosts=fields.text("hosts"),
        count=fields.count("count"),
        expected=fields.text("expected"),
    )


def _run(fields: Fields) -> model.Run:
    return model.Run(
        path=fields.text("path"),
        seed=fields.integer("seed"),
        number=fields.count("number"),
        planned=fields.count("planned"),
        recorded=fields.count("recorded"),
        sittings=[_sitting(sitting) for sitting in fields.children("sittings")],
    )


def _sitting(fields: Fields) -> model.Sitting:
    return model.Sitting(
        started=fields.text("started"),
        clrig_version=fields.text("clrig_version"),
        host=_host(fields.child("host")),
        drivers=[_driver(driver) for driver in fields.children("drivers")],
    )


def _host(fields: Fields) -> model.Host:
    return model.Host(
        name=fields.text("name"),
        os=fields.text("os"),
        kernel=fields.text("kernel"),
        cpu=fields.text("cpu"),
        cores=fields.integer("cores"),
        memory_mib=fields.number("memory_mib"),
    )


def _driver(fields: Fields) -> model.Driver:
    return model.Driver(
        name=fields.text("name"),
        version=fields.text("version"),
        platform=fields.text("platform"),
        library=fields.text("library"),
        build_id=fields.text("build_id"),
        loader=fields.text("loader"),
        env=fields.child("env").as_texts(),
        inject=fields.texts("inject"),
        emulated=fields.flag("emulated"),
        outcome=fields.text("outcome"),
        devices=[_listed_device(device) for device in fields.children("devices")],
        gpus=[_gpu(gpu) for gpu in fields.children("gpus")],
    )


def _listed_device(fields: Fields) -> model.ListedDevice:
    return model.ListedDevice(
        id=fields.text("id"),
        model=fields.text("model"),
        name=fields.text("name"),
        type=fields.text("type"),
        vendor=fields.text("vendor"),
        compute_units=fields.integer("compute_units"),
        clock_mhz=fields.number("clock_mhz"),
        memory_mib=fields.number("memory_mib"),
    )


def _gpu(fields: Fields) -> model.Gpu:
    return model.Gpu(
        id=fields.text("id"),
        driver_version=fields.text("driver_version"),
        vbios=fields.text("vbios"),
        compute_mode=fields.text("compute_mode"),
        power_limit_w=fields.number("power_limit_w"),
        max_clock_mhz=fields.number("max_clock_mhz"),
    )
