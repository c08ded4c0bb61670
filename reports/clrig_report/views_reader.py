"""From JSON to the types in `views`."""

from . import views
from .fields import Fields


def _point(fields: Fields) -> views.Point:
    return views.Point(
        lead=fields.text("lead"),
        detail=fields.text("detail"),
        section=fields.text("section"),
        emulated=fields.flag("emulated"),
        known=fields.text("known"),
        state=fields.text("state"),
        tone=fields.text("tone"),
    )


def _point_list(fields: Fields) -> views.PointList:
    points = [_point(point) for point in fields.children("points")]
    return views.PointList(fields.text("title"), fields.text("tone"), points, fields.count("more"))


def answer(fields: Fields) -> views.Answer:
    fields.require("tone", "headline")
    return views.Answer(
        tone=fields.text("tone"),
        headline=fields.texts("headline"),
        devices=fields.text("devices"),
        drivers=fields.text("drivers"),
        cells=fields.count("cells"),
        trials=fields.count("trials"),
        emulation=fields.text("emulation"),
        cautions=fields.texts("cautions"),
        tiles=[
            views.Tile(one.count("count"), one.text("label"), one.text("tone"))
            for one in fields.children("tiles")
        ],
        lists=[_point_list(one) for one in fields.children("lists")],
    )


def omission(fields: Fields) -> views.Omission:
    return views.Omission(fields.text("section"), fields.text("text"), fields.text("rest"))


def _square(fields: Fields) -> views.Square:
    marks = [(mark.text("kind"), mark.text("text")) for mark in fields.children("marks")]
    return views.Square(marks, fields.texts("remarks"), fields.flag("emulated"))


def _grid_row(fields: Fields) -> views.GridRow:
    squares = [_square(square) for square in fields.children("squares")]
    return views.GridRow(fields.text("scenario"), fields.text("work"), fields.text("help"), squares)


def grid(fields: Fields) -> views.Grid:
    return views.Grid(
        device=fields.text("device"),
        columns=[
            views.Column(one.text("series"), one.text("version"), one.flag("baseline"))
            for one in fields.children("columns")
        ],
        rows=[_grid_row(row) for row in fields.children("rows")],
    )


def _course(fields: Fields) -> views.Course:
    return views.Course(
        title=fields.text("title"),
        device=fields.text("device"),
        metric=fields.text("metric"),
        unit=fields.text("unit"),
        better=fields.text("better"),
        runs=fields.count("runs"),
        readings=[
            views.Reading(
                one.text("day"),
                one.required_number("value"),
                one.flag("lower_bound"),
                one.flag("emulated"),
                one.text("driver"),
            )
            for one in fields.children("points")
        ],
        steps=[
            views.Step(one.count("index"), one.text("verdict"), one.flag("confirmed"))
            for one in fields.children("steps")
        ],
    )


def history(fields: Fields) -> views.History:
    return views.History(
        folder=fields.text("folder"),
        answer=fields.text("answer"),
        totals=fields.text("totals"),
        events=[_point(event) for event in fields.children("events")],
        courses=[_course(course) for course in fields.children("courses")],
        notes=fields.texts("notes"),
    )


def _fit(fields: Fields) -> views.Fit:
    return views.Fit(
        processes=fields.count("processes"),
        capacity=fields.number("capacity"),
        devices=fields.integer("devices_serving"),
        load=fields.number("load"),
        predicted_p99_ms=fields.number("predicted_p99_ms"),
        measured_p99_ms=fields.number("measured_p99_ms"),
        basis=fields.text("basis"),
        rejected=fields.text("rejected"),
    )


def _setup(fields: Fields) -> views.Setup:
    return views.Setup(
        title=fields.text("title"),
        emulated=fields.flag("emulated"),
        chosen=fields.count("chosen"),
        devices_needed=fields.integer("devices_needed"),
        cost_per_hour=fields.number("cost_per_hour"),
        counts=[_fit(fit) for fit in fields.children("counts")],
        remarks=fields.texts("remarks"),
        warnings=fields.texts("warnings"),
        confirm=fields.text("confirm"),
        confirm_host=fields.text("confirm_host"),
    )


def sizing(fields: Fields) -> views.Sizing:
    return views.Sizing(
        question=fields.text("question"),
        answer=fields.texts("answer"),
        unit=fields.text("unit"),
        notes=fields.texts("notes"),
        setups=[_setup(setup) for setup in fields.children("setups")],
    )
