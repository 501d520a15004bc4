"""The charts of a run folder's page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadbot.analysis.pages import COLOURS, ENGINE_NAMES, Chart
from quadbot.evolve.run_folder.records import Generation
from quadbot.evolve.settings import Settings

MAX_GENERATIONS_DRAWN = 1000
FEW_GENERATIONS = 8  # below this, Plotly would mark fractions of one
MAX_SPECIES_DRAWN = 60
GREY = COLOURS[-1]


def fitness_chart(history: Sequence[Generation], engine: str) -> Chart:
    lines = [_curve(history, "mean_score", "mean", GREY), *_engine_curves(history, "score", engine)]
    return _by_generation(lines, "score")


def distance_chart(history: Sequence[Generation], engine: str) -> Chart:
    return _by_generation(_engine_curves(history, "distance_m", engine), "metres")


def speed_chart(history: Sequence[Generation]) -> Chart:
    return _by_generation([_curve(history, "speed_m_s", "best", COLOURS[0])], "m/s")


def falls_chart(history: Sequence[Generation]) -> Chart:
    chart = _by_generation([_curve(history, "fall_rate", "ended early", COLOURS[1])], "share of trials")
    chart["layout"]["yaxis"]["range"] = [-0.02, 1.02]
    return chart


def species_chart(history: Sequence[Generation]) -> Chart:
    """A stacked chart of species sizes. The largest get a band each, and the rest share a grey one."""
    rows = _thinned([row for row in history if row.species])
    sizes: dict[int, NDArray] = defaultdict(lambda: np.zeros(len(rows), int))
    for at, row in enumerate(rows):
        for species, size in row.species_sizes.items():
            sizes[species][at] = size
    ranked = sorted(sizes, key=lambda species: -sizes[species].sum())
    bands = [
        (f"species {species}", sizes[species], COLOURS[at % (len(COLOURS) - 1)])
        for at, species in enumerate(sorted(ranked[:MAX_SPECIES_DRAWN]))
    ]
    if rest := ranked[MAX_SPECIES_DRAWN:]:
        bands.append((f"{len(rest)} others", np.sum([sizes[species] for species in rest], axis=0), GREY))
    generations = [row.generation for row in rows]
    style = {"stackgroup": "all", "line": {"width": 0.5, "color": "white"}, "showlegend": False}
    lines = [
        {"x": generations, "y": y, "name": name, "fillcolor": colour, **style} for name, y, colour in bands
    ]
    return _by_generation(lines, "individuals")


def with_stages(chart: Chart, settings: Settings, generation: int) -> Chart:
    """Mark where a hybrid left its CPPNs, and where steadying began, once they have."""
    if settings.encoding == "hybrid" and generation > settings.switch_generation:
        _mark(chart, settings.switch_generation, "switch to direct encoding", "bottom")
    return with_steadying(chart, settings, generation)


def with_steadying(chart: Chart, settings: Settings, generation: int) -> Chart:
    if settings.is_steadying(generation):
        _mark(chart, settings.steady_after, "steadying", "top")
    return chart


def _mark(chart: Chart, after_generation: int, text: str, edge: str) -> None:
    at, layout = after_generation + 0.5, chart["layout"]
    line = {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1}
    label = {"x": at, "yref": "paper", "y": int(edge == "top"), "xanchor": "left", "yanchor": edge}
    layout.setdefault("shapes", []).append(
        {**line, "line": {"dash": "dash", "width": 1.5, "color": "#1c2733"}}
    )
    layout.setdefault("annotations", []).append(
        {**label, "text": text, "showarrow": False, "bgcolor": "#ffffffcc"}
    )


def _engine_curves(history: Sequence[Generation], measure: str, engine: str) -> list[dict[str, Any]]:
    """The best genome, and its re-scores in both engines. Those use the same worlds, to compare fairly."""
    curves = [_curve(history, f"best_{measure}", f"best, in {ENGINE_NAMES[engine]}", COLOURS[0])]
    for field, name, colour in (
        ("rerun", "re-scored, batch", COLOURS[5]),
        ("ode", "re-scored, ODE", COLOURS[1]),
    ):
        if (curve := _curve(history, f"{field}_{measure}", name, colour))["x"]:
            curves.append(curve | {"mode": "markers", "marker": {"color": colour, "size": 7}})
    return curves


def _curve(history: Sequence[Generation], field: str, name: str, colour: str) -> dict[str, Any]:
    rows = _thinned([row for row in history if getattr(row, field) is not None])
    points = _points([(row.generation, getattr(row, field)) for row in rows])
    return {
        **points,
        "name": name,
        "mode": "lines" if len(rows) > 1 else "markers",
        "line": {"color": colour},
    }


def _thinned(rows: Sequence[Generation]) -> Sequence[Generation]:
    """At most MAX_GENERATIONS_DRAWN evenly spaced rows, always including the last."""
    return rows[:: -(1 + len(rows) // MAX_GENERATIONS_DRAWN)][::-1]


def _points(points: Sequence[Any]) -> dict[str, list[Any]]:
    return {"x": [x for x, _ in points], "y": [y for _, y in points]}


def _by_generation(lines: list[dict[str, Any]], measure: str) -> Chart:
    few = max(max(line["x"], default=0) for line in lines) < FEW_GENERATIONS
    x_axis = {"title": {"text": "generation"}, **({"dtick": 1} if few else {})}
    axes = {"xaxis": x_axis, "yaxis": {"title": {"text": measure}}}
    return {"data": lines, "layout": axes}
