"""The CSV tables, the figures and the HTML report of a finished study."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from quadbot.analysis.pages import ENGINE_NAMES, Chart, write_page
from quadbot.analysis.pages.run_charts import with_steadying
from quadbot.analysis.pictures import film_strip
from quadbot.analysis.study_report import charts
from quadbot.analysis.study_report.figures import svg_figure
from quadbot.analysis.study_report.findings import (
    PAPER_P,
    SIGNIFICANT_P,
    sample_warning,
    summary_text,
    winners,
)
from quadbot.analysis.study_report.statistics import (
    RankSumTest,
    TreatmentSummary,
    higher_share,
    p_by_generation,
    pairs,
    rank_sum_tests,
    summarise,
)
from quadbot.analysis.study_report.trials import (
    TrialResult,
    TrialRow,
    TrialsByTreatment,
    best_distances_m,
    read_trials,
    walk_in_ode,
)
from quadbot.evolve.lineage import CROSSOVER_OUTCOMES
from quadbot.evolve.run_folder.records import csv_bytes
from quadbot.evolve.study_plan import Study, read_study
from quadbot.model.files import write_atomically
from quadbot.model.robot import Robot
from quadbot.sim.trials import usable_cores

__all__ = ["REPORT", "report_study", "summary_text", "write_study_report"]

REPORT = "report.html"
STRIP_FRAMES = 6

Pair = tuple[str, str]
PValues = dict[Pair, NDArray[np.float64]]  # by generation


class _Median(NamedTuple):
    row: TrialRow
    strip: Image | None
    hips: Chart


def write_study_report(folder: str | Path, *, workers: int | None = None) -> list[TreatmentSummary]:
    """Write report.html, the CSV tables and the figures into a finished study's folder."""
    return report_study(Path(folder), workers)[0]


def report_study(folder: Path, workers: int | None) -> tuple[list[TreatmentSummary], list[str]]:
    """Write those files. Returns each treatment's summary, and the findings."""
    study = read_study(folder)
    trials, engine = read_trials(study, folder, workers or usable_cores()), study.common.engine
    summaries, tests = [summarise(group) for group in trials.values()], rank_sum_tests(study, trials)
    p_values: dict[str, PValues] = {
        name: {(a, b): p_by_generation(trials[a], trials[b], name != engine) for a, b in pairs(study)}
        for name in dict.fromkeys((engine, "ode"))
    }
    medians = {name: _median_champion(study.common.robot, group) for name, group in trials.items()}
    figures = _figures(study, trials, p_values, medians)
    findings = [*winners(tests), *filter(None, [sample_warning(study.trials) if tests else None])]
    _write_tables(folder, trials, summaries, tests, p_values[engine], p_values["ode"])
    _write_figures(folder, figures, medians)
    write_page(
        folder / REPORT,
        "study.html",
        title=f"Study of {study.common.robot.name}",
        study=study,
        engines={name: ENGINE_NAMES[name] for name in p_values},
        findings=findings,
        summaries=summaries,
        tests=tests,
        leads=[
            row
            for name, by_pair in p_values.items()
            for pair, values in by_pair.items()
            for row in _generations_ahead(trials, pair, values, name, in_ode=name != engine)
        ],
        figures={name: chart for name, (_, chart) in figures.items()},
        medians=medians,
    )
    return summaries, findings


def _generations_ahead(
    trials: TrialsByTreatment, pair: Pair, p_values: NDArray[np.float64], engine: str, in_ode: bool
) -> Iterator[list[object]]:
    """A table row for each of the two: in how many generations it leads, at each significance level."""
    curves = {name: best_distances_m(trials[name], in_ode) for name in pair}
    for ahead, behind in (pair, pair[::-1]):
        leading = p_values[higher_share(curves[ahead], curves[behind]) > 0.5]
        counts = [int((leading < level).sum()) for level in (math.inf, SIGNIFICANT_P, PAPER_P)]
        yield [f"{ahead} ahead of {behind}", ENGINE_NAMES[engine], np.isfinite(p_values).sum(), *counts]


def _median_champion(robot: Robot, group: list[TrialResult]) -> _Median:
    """The median trial, with a film strip of one period of the gait's clock from the middle of its walk."""
    trial = sorted(group, key=lambda trial: trial.row.champion_ode_m)[(len(group) - 1) // 2]
    _, ticks = walk_in_ode(robot, trial.champion)
    clock_ticks = round(1 / (float(trial.champion["clock_hz"][0]) * robot.control.period_s))
    start = max(0, (len(ticks) - clock_ticks) // 2)
    strip = film_strip(robot, ticks[start : start + clock_ticks], STRIP_FRAMES) if len(ticks) else None
    return _Median(trial.row, strip, charts.hip_chart(robot, ticks))


def _figures(
    study: Study, trials: TrialsByTreatment, p_values: dict[str, PValues], medians: dict[str, _Median]
) -> dict[str, tuple[str, Chart]]:
    """Each chart with its title, by the name of its file."""
    searched, figures = ENGINE_NAMES[study.common.engine], {}
    for engine, by_pair in p_values.items():
        distances = charts.distance_chart(trials, in_ode=engine != study.common.engine)
        with_steadying(distances, study.common, study.common.generations)
        figures[f"fig3-{engine}"] = f"Each generation's best, in {ENGINE_NAMES[engine]}", distances
        if by_pair:
            figures[f"fig3-p-{engine}"] = (
                f"Rank-sum tests, in {ENGINE_NAMES[engine]}",
                charts.p_chart(by_pair),
            )
    figures["fig6-histogram"] = f"Effects of mutation, in {searched}", charts.effect_histogram(trials)
    figures["fig6-by-generation"] = f"Effects of mutation, in {searched}", charts.effect_chart(trials)
    for name, group in trials.items():
        figures[f"fig5-{name}"] = f"The median {name} champion, in ODE", medians[name].hips
        if any(trial.crossover_counts.any() for trial in group):
            figures[f"fig7-{name}"] = f"Crossover under {name}, in {searched}", charts.crossover_chart(group)
    return figures


def _write_figures(folder: Path, figures: dict[str, tuple[str, Chart]], medians: dict[str, _Median]) -> None:
    for name, (title, chart) in figures.items():
        write_atomically(folder / f"{name}.svg", svg_figure(chart, title))
    for name, median in medians.items():
        if median.strip:
            median.strip.save(png := io.BytesIO(), "PNG")
            write_atomically(folder / f"fig4-{name}.png", png.getvalue())


def _write_tables(
    folder: Path,
    trials: TrialsByTreatment,
    summaries: list[TreatmentSummary],
    tests: list[RankSumTest],
    p_values: PValues,
    ode_p_values: PValues,
) -> None:
    def write(name: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        cells = ([None if cell != cell else cell for cell in row] for row in rows)  # NaN is left blank
        write_atomically(folder / name, csv_bytes([headings]) + csv_bytes(cells))

    all_trials = [trial for group in trials.values() for trial in group]
    write("trials.csv", TrialRow.__struct_fields__, (msgspec.structs.astuple(t.row) for t in all_trials))
    write("treatments.csv", TreatmentSummary.__struct_fields__, map(msgspec.structs.astuple, summaries))
    write("tests.csv", RankSumTest.__struct_fields__, map(msgspec.structs.astuple, tests))
    write(
        "generation-tests.csv",
        ("first", "second", "generation", "p", "ode_p"),
        (
            (*pair, generation, *both)
            for pair, values in p_values.items()
            for generation, both in enumerate(np.transpose([values, ode_p_values[pair]]).tolist(), start=1)
        ),
    )
    headings = ["treatment", "trial", "generation", "best_distance_m", "ode_distance_m", "mutants"]
    headings += ["mutation_effect_sum", *(f"crossover_{outcome}" for outcome in CROSSOVER_OUTCOMES)]
    write("generations.csv", headings, (row for trial in all_trials for row in _generation_rows(trial)))


def _generation_rows(trial: TrialResult) -> list[tuple[object, ...]]:
    generations_of_birth, length = trial.mutation_generations - 1, len(trial.best_m)
    columns = (
        np.arange(length) + 1,
        trial.best_m,
        trial.ode_m,
        np.bincount(generations_of_birth, minlength=length),
        np.bincount(generations_of_birth, trial.mutation_effects, length),
        *trial.crossover_counts.T,
    )
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [(trial.row.treatment, trial.row.trial, *row) for row in rows]
