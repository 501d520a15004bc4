"""A chart of the study's page as an SVG figure."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from quadbot.analysis.pages import Chart

SIZE_INCHES = (5.6, 3.3)
# Text stays text, and the same chart gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "quadbot", "font.size": 9}
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}


def svg_figure(chart: Chart, title: str) -> bytes:
    with rc_context(_STYLE):
        figure = Figure(SIZE_INCHES, layout="constrained")
        axes, layout = figure.subplots(), chart["layout"]
        lines = chart["data"]
        for before, line in zip([None, *lines], lines, strict=False):
            style = {"color": line["line"]["color"]}
            if before and "fill" in line:
                axes.fill_between(line["x"], before["y"], line["y"], alpha=0.18, linewidth=0, **style)
            elif line.get("showlegend", True):
                marker, dashes = "." if "marker" in line else "", _DASHES[line["line"]["dash"]]
                axes.plot(line["x"], line["y"], marker + dashes, label=line["name"], linewidth=1.3, **style)
        for mark in layout.get("shapes", ()):
            draw, at = (axes.axvline, mark["x0"]) if mark["x0"] == mark["x1"] else (axes.axhline, mark["y0"])
            draw(at, color=mark["line"]["color"], linestyle=_DASHES[mark["line"]["dash"]], linewidth=1)
        for label in layout.get("annotations", ()):
            where = axes.get_xaxis_transform()
            axes.text(label["x"], label["y"], f" {label['text']}", transform=where, va=label["yanchor"])
        x_axis, y_axis = layout["xaxis"], layout["yaxis"]
        axes.set(xlabel=x_axis["title"]["text"], ylabel=y_axis["title"]["text"])
        axes.set(yscale=y_axis.get("type", "linear"), xlim=x_axis.get("range"), ylim=y_axis.get("range"))
        if y_axis.get("rangemode") == "tozero":
            axes.set_ylim(bottom=0)
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
