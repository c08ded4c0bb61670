"""What drivers, hosts and programs say stays text in every output. Each is read by a real parser."""

import csv
import io
import json
import random
import re
import unicodedata
import xml.etree.ElementTree as ET

import pytest
from markdown_it import MarkdownIt

from rig import STORED, side_effect, store_trials, trials_in

# Each that could do harm holds the word EVIL.
PIECES = [
    *("<script>EVIL</script>", "<img src=EVIL>", "]]><EVIL/>", '"><EVIL a="', "<!-- EVIL", "&EVIL;"),
    *(
        "[EVIL](x)",
        "![EVIL](x)",
        "**EVIL**",
        "`EVIL`",
        "\n```\n# EVIL",
        "~~EVIL~~",
        "<http://EVIL>",
        " | EVIL",
    ),
    *(
        "=EVIL()",
        "+EVIL",
        "-EVIL",
        "@EVIL",
        ";=EVIL()",
        ',"=EVIL"',
        "\t=EVIL",
        "\r=EVIL",
        "\n=EVIL",
        ';"=EVIL',
    ),
    *("\x1b]0;EVIL\a", "\x9b2JEVIL", "\x7fEVIL", "\u202eEVIL", "\u2028EVIL", "\0EVIL", "\nFORGED"),
    *("\\", "'", " ", "é日", "{}", "%s", "$x$"),
]
STEERING = re.compile("[\u2028-\u202e\u2066-\u2069]")


def check_terminal(text):
    assert [letter for letter in text if unicodedata.category(letter) == "Cc" and letter != "\n"] == []
    assert not STEERING.search(text)
    assert not re.search(r"(?m)^\s*(FORGED|forged)", text)


def check_csv(text):
    rows = list(csv.reader(io.StringIO(text)))
    assert len({len(row) for row in rows}) == 1
    # As a spreadsheet reads it where the comma is the decimal mark.
    rows += csv.reader(io.StringIO(text), delimiter=";")
    assert [field for row in rows for field in row if re.match(r"\s*[=+@-](EVIL|1\+1)", field)] == []


def check_junit(text):
    tags = {element.tag for element in ET.fromstring(text).iter()}
    assert tags <= {"testsuites", "testsuite", "testcase", "failure", "error", "skipped"}


def check_markdown(text):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    for element in ET.fromstring(f"<div>{page}</div>").iter():
        assert element.tag not in {"script", "img", "s", "EVIL"}
        assert "EVIL" not in "".join(element.attrib.values())
        is_marked_up = element.tag in {"a", "strong", "em", "code", "h1", "td"}
        assert not (is_marked_up and (element.text or "").strip() == "EVIL")


def check_outputs(rig, run, shown, workload):
    outputs = [
        rig("compare", run, "--junit=out.xml", "--markdown=out.md", status=1).stdout,
        rig("size", run, "--demand=1", f"--where=workload={workload}").stdout,
    ]
    for text in outputs:
        check_terminal(text)
    documents = [
        (check_junit, (rig.folder / "out.xml").read_text()),
        (check_markdown, (rig.folder / "out.md").read_text()),
        (check_junit, rig("export", run, "--format=junit").stdout),
        (check_csv, rig("export", run, "--format=csv").stdout),
        (check_markdown, rig("compatibility", run).stdout),
        (json.loads, rig("compare", run, "--json", status=1).stdout),
        (json.loads, rig("export", run, "--format=gbench").stdout),
    ]
    for check, text in documents:
        check(text)
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", text)
    # Harmless, and not simply left out.
    assert all(shown in text for text in (*outputs, documents[1][1], documents[3][1]))


def test_a_driver_with_a_hostile_name(rig):
    drivers = [
        rig.add("good", **side_effect("hostile")),
        rig.add("bad", "clFinish:crash", "clWaitForEvents:crash", **side_effect("hostile")),
    ]
    run = rig.contention(*drivers, trials=3, status=1)
    assert "\ufffd" in run.trials[0]["driver"]["version"]
    for text in (run.stdout, run.stderr, rig("devices").stdout, rig("doctor", "--driver=good").stdout):
        check_terminal(text)
    check_outputs(rig, run.path, "forged", "launch")


@pytest.mark.parametrize("seed", range(12))
def test_a_run_whose_every_foreign_word_is_hostile(rig, seed):
    chance = random.Random(seed)
    words = {}

    def hostile(text):
        if text not in words:
            words[text] = "".join(chance.choices(PIECES, k=chance.randint(1, 6))) + f"shown{len(words)}"
        return words[text]

    foreign = {"version", "model", "host", "message", "output", "diagnosis", "signature", "call", "warnings"}

    def spoil(value, key=""):
        if isinstance(value, dict):
            return {
                name: spoil(inner, "host" if (key, name) == ("host", "name") else name)
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return [spoil(inner, key) for inner in value]
        return hostile(value) if isinstance(value, str) and key in foreign else value

    source, run = STORED / "pocl-upgrade", rig.folder / "runs/run"
    run.mkdir(parents=True)
    (run / "run.json").write_text(json.dumps(spoil(json.loads((source / "run.json").read_text()))))
    trials = [spoil(trial | {"warnings": ["one"]}) for trial in trials_in(source)]
    store_trials(run, trials)
    check_outputs(rig, run, "shown", "fma")
