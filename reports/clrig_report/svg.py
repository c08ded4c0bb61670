"""matplotlib's side of the page: its settings, its reading of text, and its output as inline SVG."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

INK = "#1d2430"
MUTED = "#586273"

SETTINGS = {
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#aab2bf",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e9ee",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    # Text stays text: it can be searched, and the browser finds fonts for every script.
    "svg.fonttype": "none",
}


@contextmanager
def drawing(chart_id: str) -> Iterator[None]:
    """Sets the user's matplotlibrc aside, and makes SVG ids repeatable and unique to `chart_id`."""
    settings = {**SETTINGS, "svg.hashsalt": chart_id}
    with matplotlib.style.context(settings, after_reset=True), warnings.catch_warnings():
        # matplotlib's font only measures the text, so a glyph that it lacks does no harm.
        warnings.filterwarnings("ignore", message="Glyph .* missing from|Matplotlib currently does not")
        yield


def literal(text: str) -> str:
    """Keeps matplotlib from reading `text` as mathtext."""
    return text.replace("$", r"\$")


def inline_svg(figure: Figure, description: str) -> Markup:
    """The figure without its prologue, metadata, global style sheet or the ids that every figure repeats."""
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # These patterns cannot match inside text, where matplotlib has escaped every "<".
    body = buffer.getvalue().partition("<svg")[2].partition(">")[2]
    body = re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"\n\s*", "\n", body)
    width, height = figure.get_size_inches() * 72
    root = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return root.format(width, height, description) + Markup(body)
