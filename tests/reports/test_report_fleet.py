"""The fleet's section shows what it is given, as text."""

from report_models import DEVICE, cell, model, page, rows, section, words

HOSTILE = "<b>$x$</b>"


def fleet(**changes):
    members = [{"host": f"node{i}", "speed": 1, "rank": i + 2, "named": False} for i in range(50)]
    named = {
        "host": HOSTILE,
        "device": DEVICE,
        "emulated": True,
        "findings": [{"kind": "slower", "text": "throughput is 50% lower"}],
        "differences": [{"what": "cores", "here": "8", "peers": "16"}],
    }
    group = {"model": "H100", "driver": "new", "metric": "throughput", "named_below": 0.8}
    return {
        "verdict": "named",
        "summary": "1 of 51 nodes stands out.",
        "named": [named],
        "groups": [
            group | {"members": [*members, {"host": HOSTILE, "speed": 0.5, "rank": 1, "named": True}]}
        ],
    } | changes


def test_a_named_device_is_in_the_table_and_the_chart():
    root = page(model(cell(), fleet=fleet()))
    assert rows(root, "fleet") == [
        [f"{HOSTILE} emulated Xeon 8481C (cpu)", "slower throughput is 50% lower", "cores: 8 against 16"]
    ]
    chart = words(section(root, "fleet").find(".//svg"))
    assert HOSTILE in chart
    assert "named below 0.80" in chart
    assert "node7" not in chart


def test_doubt_does_not_look_like_a_pass():
    doubtful = fleet(verdict="cannot-tell", named=[], groups=[], doubts=["Cannot tell for node7: no peers."])
    shown = section(page(model(cell(), fleet=doubtful)), "fleet")
    assert shown.find(".//span").get("class") == "tag inconclusive"
    assert "Cannot tell for node7" in words(shown)


def test_one_host_has_no_fleet():
    assert section(page(model(cell())), "fleet") is None
