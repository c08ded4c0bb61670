"""The tables that set one scenario's variants side by side."""

from report_models import cell, model, page, rows, section, summary, words


def variant(scenario, series, axes, **changes):
    return cell(series, scenario=scenario, axes=axes, **changes)


def test_each_way_is_a_row_and_each_driver_a_column():
    axes = {"order": "mpi-first", "ranks": 1}
    root = page(
        model(
            variant("mpi", "old", {"mpi": "mpich", **axes}, throughput=None, remarks=["Two <b>hwlocs</b>."]),
            variant("mpi", "old", {"mpi": "none", **axes}),
            variant("mpi", "new", {"mpi": "mpich", **axes}, facts={"mpi_version": "MPICH 4"}),
        )
    )
    none, mpich = rows(root, "mpi")
    assert (none[0], none[2]) == ("none", "–")
    assert none[1].startswith("100 steps/s")
    assert "hang" in mpich[1]
    assert mpich[1].endswith("Two <b>hwlocs</b>.")
    assert "MPICH 4" in words(section(root, "mpi"))
    assert section(root, "service") is None


def test_a_microbenchmark_has_its_own_unit_its_shape_and_its_share_of_the_limit():
    metrics = {"value": summary(650), "percent_of_limit": summary(98), "standard_value": summary(41)}
    facts = {"unit": "GFLOP/s", "shape": "width=4"}
    fp32 = variant("micro", "old", {"benchmark": "fp32", "width": 0}, metrics=metrics, facts=facts)
    context = variant(
        "micro", "old", {"benchmark": "context"}, metrics={"value": summary(120)}, facts={"unit": "ms"}
    )
    root = page(model(fp32, context))
    assert "width=0" not in words(section(root, "micro"))
    found = dict(rows(root, "micro"))
    assert found["context"].startswith("120 ms")
    assert found["fp32"].startswith("650 GFLOP/s")
    assert "% of the hardware's limit width=4 41" in found["fp32"]
