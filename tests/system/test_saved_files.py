"""Plans, expectations and the registry as people save them: the clean result, or the line and cause."""

import codecs
import json
import re

import pytest

from rig import BUILD, Rig

PLAN = """\
# Größe
drivers = ["a"]
devices = ["cpu"]
trials = 3
include = "more.toml"

[command.job]
run = ["echo", "café", '''two
lines''']
work = 2.5
unit = "frames"
kernels = 1200
unobserved = true

[[case]]
scenario = "kill-restart"
command = "job"
signal = "KILL"
"""
MORE = """\
[[case]]
scenario = "contention"
workload = "resize"
images = "64x48"
processes = [1, 2]
seconds = 0.5
decode = true
"""
KNOWN = """\
[[expect]]
signature = "api-error:*:clCreateContext:*"
version = "*"
reason = "Fehler #12, übermittelt"
driver = "bad"
scenario = "contention"
axes = { workload = "launch", seconds = 0.05, processes = 1 }
"""


def other_case(text):
    text = re.sub(r"\b\w+(?= =)|(?<=\[)(case|command|expect|driver)\b", lambda key: key[0].title(), text)
    for word in ["contention", "kill-restart", "KILL", "resize", "launch", "cpu", "64x48"]:
        text = text.replace(f'"{word}"', f'"{word.swapcase()}"')
    return text.replace("= true", '= "TRUE"').replace("api-error", "API-Error").encode()


FORMS = {
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "case": other_case,
    "quoted": lambda text: re.sub(r"(?<=[ \[])(\d+(\.\d+)?)(?=,? ?[\]}\n\d]|, p)", r'"\1"', text).encode(),
    "no-break": lambda text: text.replace(" = ", "\xa0=\xa0").replace('ion"', 'ion\xa0"').encode(),
}


def planned(rig, form=str.encode, plan=PLAN, more=MORE, status=0):
    (rig.folder / "plan.toml").write_bytes(form(plan))
    (rig.folder / "more.toml").write_bytes(form(more))
    result = rig("run", "plan.toml", "--dry-run", "--json", status=status)
    return result.stderr if status else json.loads(result.stdout)


def test_a_plan_and_the_registry_give_the_clean_files_cells(rig):
    rig.add("a", Mixed_Case="Wert")
    clean, drivers = planned(rig), rig.json("drivers", "list")
    assert len(clean["cases"]) == 3
    registry = rig.folder / "config/clrig/drivers.toml"
    text = registry.read_text()
    for name, form in FORMS.items():
        assert form(PLAN) != PLAN.encode()
        saved = form(text)
        if name == "case":
            saved = text.replace("name =", "Name =").replace("[driver", "[Driver").encode()
        registry.write_bytes(saved)
        assert (planned(rig, form), rig.json("drivers", "list")) == (clean, drivers), name


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("0.5", "0,5", "6: .*decimal point"),
        ("0.5", '"0,5"', '6: "seconds" .*decimal point'),
        ("0.5", "[1,5, 2,5]", '6: "seconds" may have decimal commas'),
        ("[1, 2]", "1.000", '5: "processes" .*may be thousands'),
        ('"resize"', "“resize”", "3: a typographic quote"),
        ('"resize"', '"resize”', "3: .*a typographic quote"),
        ("true", "True", "7: .*lower case"),
        ("0.5", "–0.5", r"6: .*U\+2013"),
        ("decode", "Seconds = 1\ndecode", '6: "seconds" is also at more.toml:7'),
        ("\nseconds", " # comment\rseconds", r"5: a line ends in U\+000D"),
    ],
)
def test_what_cannot_be_read_names_its_line_and_cause(rig, right, wrong, message):
    plan = 'include = "more.toml"'
    assert re.search(
        "more.toml:" + message, planned(rig, plan=plan, more=MORE.replace(right, wrong), status=2)
    )


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda text: ("\n" + text).encode("latin-1"), "plan.toml:2: byte 0xF6 is not UTF-8"),
        (
            lambda text: text.encode("utf-16-le"),
            "plan.toml:1: this is not text, or is UTF-32, or UTF-16 without",
        ),
        (lambda text: text.encode("utf-16")[:-1], "plan.toml:18: the UTF-16 is damaged"),
    ],
)
def test_an_encoding_that_would_be_a_guess_is_refused(rig, form, message):
    assert message in planned(rig, form, status=2)


def test_a_programs_arguments_arrive_as_written(rig):
    words = ["it's \"# “so” [[[", "a\xa0" + "." * 40]
    plan = (
        f'[command.job]\nrun = ["echo", {json.dumps(words[0], ensure_ascii=False)},\n'
        f'"""{words[1]}"""", 7.10, 2.0]\n'
        'env = { "Ünï" = 1.50 }\n[[case]]\nscenario = "contention"\ncommand = "job"\n'
    )
    command = planned(rig, plan=plan)["cases"][0]["command"]
    assert command["run"] == ["echo", words[0], words[1] + '"', "7.10", "2.0"]
    assert command["env"] == {"Ünï": "1.50"}
    assert "only UTF-8" in rig("run", "contention", "--", "echo", "caf\udce9", status=2).stderr


def test_flags_accept_and_refuse_the_same_forms_as_files(rig):
    flags = ["--set=Workload=LAUNCH", "--set=processes=08,09,10", "--device=CPU", "--trials=+2"]
    cases = rig.json("run", "contention", "--dry-run", *flags)["cases"]
    assert [(case["axes"]["workload"], case["axes"]["processes"]) for case in cases] == [
        ("launch", count) for count in (8, 9, 10)
    ]
    assert '"1,024" would be two' in rig("run", "contention", "--set=processes=1,024", status=2).stderr
    assert "decimal point" in rig("run", "contention", "--margin=2,5", status=2).stderr


def test_a_quoted_value_in_the_registry_counts(rig):
    rig.add("a")
    registry = rig.folder / "config/clrig/drivers.toml"
    text = registry.read_text()
    registry.write_text(text.replace("name =", 'installed = "true"\nname ='))
    assert "installed" in rig("drivers", "list").stdout
    registry.write_text(text.replace("format = 1", 'format = "2"'))
    assert "newer clrig" in rig("drivers", "list", status=2).stderr


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """Compares one stored run, in which the driver "bad" fails, under a file of expectations."""
    rig = Rig(tmp_path_factory.mktemp("known"), BUILD / "tests/kernel-cache")
    run = rig.contention(rig.add("good"), rig.add("bad", "clCreateContext:error=-5"), status=1)

    def compare(saved, status):
        (rig.folder / "known.toml").write_bytes(saved)
        result = rig("compare", run.path, "--expect=known.toml", status=status)
        return result.stdout + result.stderr

    return compare


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_expectation_covers_what_the_clean_one_does(judge, form):
    assert "Fehler #12, übermittelt" in judge(form(KNOWN), 0)
    judge(form(KNOWN.replace("processes = 1", "processes = 2")), 1)
    judge(form(KNOWN.replace("contention", "kill-restart")), 1)


@pytest.mark.parametrize(
    ("right", "wrong", "status", "message"),
    [
        ("0.05", '"0.050"', 0, ""),
        ('"bad"', '"BAD"', 1, "known.toml:1 differs only in letter case"),
        ('"api-error:', '"[A-Z]*:', 1, ""),
        ("processes = 1", "processes = 1.000", 0, ""),
        ("processes = 1", 'processes = "1.000"', 2, 'known.toml:7: "processes" cannot be "1.000"'),
        ("0.05", '"0,05"', 2, "known.toml:7: .*decimal point"),
        ('version = "*"', r'version = "*\u0000beta"', 2, 'known.toml:3: "version" holds a control'),
        ('version = "*"', 'version = "*[5.0, 6.0]*"', 2, "known.toml:3: .*any one of their letters"),
        ('"bad"', '["good”, “bad"]', 2, "known.toml:5: .*typographic"),
        ("driver", 'Driver = "good"\ndriver', 2, "known.toml:6: .*also at known.toml:5"),
        ('\ndriver = "bad"', ' # only\u2028driver = "good"', 2, r"known.toml:4: a line ends in U\+2028"),
    ],
)
def test_an_expectation_never_covers_more_than_was_meant(judge, right, wrong, status, message):
    assert re.search(message, judge(KNOWN.replace(right, wrong).encode(), status))
