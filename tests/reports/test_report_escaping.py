"""Text stays text, on the page, in its charts and in the files that they are saved as."""

import random
import re
from xml.etree.ElementTree import fromstring

import pytest
from matplotlib.figure import Figure

from clrig_report.chart_set import ChartSet
from clrig_report.svg import drawing, inline_svg, literal
from clrig_report.text import visible
from report_models import everything, page, words

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 100))]
MARKUP = (
    "<script>",
    "</svg>",
    "</style>",
    "</pre>",
    "<img src=x onerror=f()>",
    "<!--",
    "-->",
    "]]>",
    "&amp;",
    '<g id="',
)
SIGNS = ("$", "$x^$", r"\$", r"\bad{", "{{7*7}}", "{% x %}", "{}", "%s", "_", "../", "/", *"<>&\"'\\ ")
UNSEEN = ("\0", "\n", "\r", "\x1b[2J", "\x85", "\u202e", "\u2066", "\u200b", "\ufeff", "\ud800", "\uffff")
PIECES = (*MARKUP, *SIGNS, *UNSEEN, "驱动", "é", "\ufffd")
PLACEHOLDER = "\x07"
SVG_TAGS = {"svg", "g", "defs", "path", "use", "text", "clippath", "rect"}


def hostile(dice):
    return "".join(
        dice.choice(PIECES) if dice.random() < 0.9 else chr(dice.randrange(0x110000))
        for _ in range(dice.randint(1, 12))
    )


def filled(document, fill, key=""):
    """Each field of one name gets the same text, so that cells still belong together."""
    if isinstance(document, dict):
        return {filled(name, fill): filled(value, fill, name) for name, value in document.items()}
    if isinstance(document, list):
        return [filled(item, fill, key) for item in document]
    return document.replace(PLACEHOLDER, fill(key)) if isinstance(document, str) else document


def skeleton(element):
    """Tags and the names of attributes. A chart wraps its text, so it has only a vocabulary."""
    if element.tag == "svg":
        assert {inner.tag for inner in element.iter()} <= SVG_TAGS
        assert not [name for inner in element.iter() for name in inner.attrib if name.startswith("on")]
        return "svg"
    return element.tag, sorted(element.attrib), [skeleton(child) for child in element]


@pytest.fixture(scope="module")
def harmless():
    return skeleton(page(filled(everything(PLACEHOLDER), lambda key: f"[{key}]")))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_text_changes_the_page_or_a_saved_chart_into_anything_else(seed, harmless):
    dice, texts, chart_set = random.Random(seed), {}, ChartSet()
    document = filled(everything(PLACEHOLDER), lambda key: texts.setdefault(key, f"[{key}{hostile(dice)}]"))
    root = page(document, chart_set)
    assert skeleton(root) == harmless
    assert "".join(root.itertext()).replace("\n", "").isprintable()
    for key in ("series", "model", "version", "signature", "headline", "run_command_line", "warnings"):
        assert " ".join(visible(texts[key]).split()) in words(root)

    files = dict(chart_set.files("svg"))
    assert len(files) == len(chart_set.charts) > 5
    for name, content in files.items():
        assert re.fullmatch(r"[0-9]+(-[a-z0-9]+)+\.svg", name)
        drawn = [
            element
            for child in fromstring(content)
            if not child.tag.endswith("metadata")
            for element in child.iter()
        ]
        assert {element.tag.partition("}")[2].lower() for element in drawn} <= SVG_TAGS | {"style"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_chart_writes_any_text_as_it_is(seed):
    dice = random.Random(seed)
    texts = [visible(f"[{hostile(dice)}]") for _ in range(200)]
    with drawing("test"):
        figure = Figure()
        for text in texts:
            figure.text(0, 0, literal(text))
        drawn = fromstring(inline_svg(figure, texts[0]))
    assert [element.text for element in drawn.iter("text")] == texts
    assert drawn.get("aria-label") == texts[0]


def test_what_cannot_be_seen_is_spelled_out():
    assert visible("a\x00\x1b\u202e\ud800z 驱动") == r"a\x00\x1b\u202e\ud800z 驱动"
