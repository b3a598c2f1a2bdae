"""What every report shares: one self-contained page, and plots drawn into it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from graphward.report import wording

INK, GREY, RED, BLUE = "#1c2430", "#7a8494", "#c8372d", "#2a6fb0"
PAGE_WIDTH = 9.2  # Inches.

_STYLE: Any = {
    "axes.edgecolor": "#c5cbd4",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "font.size": 10,
    "grid.color": "#e9ecf0",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "graphward",
    "text.parse_math": False,  # A class may be called "$5".
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


def render_page(template: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("graphward.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        spread=wording.spread,
        signed=wording.signed,
        number="{:,}".format,
        points="{:.1f}".format,
    )
    return environment.get_template(template).render(context)


def plot(draw: Callable[[Figure], None], *, height: float) -> Markup:
    """Inline SVG. Matplotlib escapes the text in it."""
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(PAGE_WIDTH, height), layout="constrained")
        draw(figure)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=metadata)
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])


def shortened(label: str, most: int = 28) -> str:
    return label if len(label) <= most else f"{label[: most - 1]}…"
