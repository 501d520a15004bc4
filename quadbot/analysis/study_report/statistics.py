"""A study's summary statistics and Wilcoxon rank-sum tests. Each trial is one sample."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from quadbot.analysis.study_report.trials import TrialResult, TrialsByTreatment, best_distances_m
from quadbot.evolve.lineage import CROSSOVER_OUTCOMES
from quadbot.evolve.study_plan import Study
from quadbot.model.schema import Record
from quadbot.sim.outcomes import LEAST_DISTANCE_M

CHAMPION_MEASURE = "champion in ODE (m)"


class TreatmentSummary(Record, frozen=True, kw_only=True):
    """A row of treatments.csv. Distances are means over the trials, unless named otherwise."""

    treatment: str
    trials: int
    champion_ode_m: float
    champion_ode_error_m: float
    worst_champion_ode_m: float
    leader_search_m: float
    leader_search_error_m: float
    leader_ode_m: float
    champion_fall_share: float
    champion_full_time_share: float
    leader_search_fall_share: float
    coordination: float
    mutants: int
    mutation_mean: float
    mutation_median: float
    mutation_spread: float
    crossover_children: int
    crossover_worse: float
    crossover_between: float
    crossover_equal: float
    crossover_better: float
    champion_early_share: float  # of the verdicts' trials, for any reason
    leader_search_early_share: float
    champion_to_leader: float  # the median of champion_ode_m / leader_search_m


class RankSumTest(Record, frozen=True, kw_only=True):
    """A row of tests.csv: the mean of one measure under two treatments, and the two-sided p."""

    first: str
    second: str
    measure: str
    first_mean: float
    second_mean: float
    p: float
    engine: str  # in which the measure was taken
    first_higher: float  # the share of pairs of trials, which is what the test judges


def standard_error(values: ArrayLike) -> NDArray[np.float64]:
    """The standard error of the mean over the first axis. NaN for a single trial."""
    values = np.asarray(values, float)
    return stats.sem(values) if len(values) > 1 else np.full(values.shape[1:], np.nan)


def rank_sum_p(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided, and exact for small samples without ties. Trials that lack the measure are left out."""
    known = [values[np.isfinite(values)] for values in (np.asarray(first, float), np.asarray(second, float))]
    if not all(map(len, known)):
        return math.nan
    return float(stats.mannwhitneyu(*known).pvalue) if np.ptp(np.concatenate(known)) else 1.0


def higher_share(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """How often a value along the first axis exceeds one of `second`. A tie or a NaN counts half.

    This tells which sample a rank-sum test favours. The means can lie the other way round.
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    margin = sum((value > b).sum(axis=0) - (value < b).sum(axis=0) for value in a)
    return np.asarray(0.5 + margin / (2 * len(a) * len(b)))


def least_p(trials: int) -> float:
    """The p of two samples of this size that do not overlap."""
    return rank_sum_p(range(trials), range(trials, 2 * trials))


def pairs(study: Study) -> list[tuple[str, str]]:
    """The treatments to test: encodings within each variant, and each variant against the first."""
    first_variant = study.treatments[0].variant
    return [
        (a.name, b.name)
        for a, b in itertools.combinations(study.treatments, 2)
        if a.variant == b.variant
        or (a.settings.encoding == b.settings.encoding and a.variant == first_variant)
    ]


def p_by_generation(
    first: Sequence[TrialResult], second: Sequence[TrialResult], in_ode: bool
) -> NDArray[np.float64]:
    a, b = (best_distances_m(trials, in_ode).T for trials in (first, second))
    return np.array([rank_sum_p(*samples) for samples in zip(a, b, strict=True)])


def summarise(trials: Sequence[TrialResult]) -> TreatmentSummary:
    def column(name: str) -> NDArray:
        return np.array([getattr(trial.row, name) for trial in trials])

    effects = np.concatenate([trial.mutation_effects for trial in trials]).astype(float)
    counts = np.sum([trial.crossover_counts for trial in trials], axis=(0, 1))
    worse, between, equal, better = shares(counts).tolist()
    return TreatmentSummary(
        treatment=trials[0].row.treatment,
        trials=len(trials),
        champion_ode_m=_mean(column("champion_ode_m")),
        champion_ode_error_m=float(standard_error(column("champion_ode_m"))),
        worst_champion_ode_m=float(column("champion_ode_m").min()),
        leader_search_m=_mean(column("leader_search_m")),
        leader_search_error_m=float(standard_error(column("leader_search_m"))),
        leader_ode_m=_mean(column("leader_ode_m")),
        champion_fall_share=_mean(column("champion_ending") == "fall"),
        champion_full_time_share=_mean(column("champion_ending") == "time"),
        leader_search_fall_share=_mean(column("leader_search_ending") == "fall"),
        coordination=_mean(column("coordination")),
        mutants=len(effects),
        mutation_mean=_mean(effects),
        mutation_median=float(np.median(effects)) if len(effects) else math.nan,
        mutation_spread=math.sqrt(_mean((effects - _mean(effects)) ** 2)),
        crossover_children=int(counts.sum()),
        crossover_worse=worse,
        crossover_between=between,
        crossover_equal=equal,
        crossover_better=better,
        champion_early_share=_mean(column("champion_early_share")),
        leader_search_early_share=_mean(column("leader_search_ending") != "time"),
        champion_to_leader=float(
            np.median(column("champion_ode_m") / column("leader_search_m").clip(LEAST_DISTANCE_M))
        ),
    )


def rank_sum_tests(study: Study, trials: TrialsByTreatment) -> list[RankSumTest]:
    measures = {name: [_measures(trial) for trial in group] for name, group in trials.items()}
    tests = []
    for first, second in pairs(study):
        for measure in measures[first][0]:
            a, b = ([values[measure] for values in measures[name]] for name in (first, second))
            figures = {"first_mean": _mean(a), "second_mean": _mean(b), "p": rank_sum_p(a, b)}
            figures["first_higher"] = float(higher_share(a, b))
            engine = "ode" if "ODE" in measure or measure == "coordination" else study.common.engine
            tests.append(RankSumTest(first=first, second=second, measure=measure, engine=engine, **figures))
    return tests


def shares(counts: NDArray) -> NDArray[np.float64]:
    """Counts as fractions of their sum over the last axis; NaN where that is zero."""
    total = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(total, total, np.nan)


def _measures(trial: TrialResult) -> dict[str, float]:
    row = trial.row
    measures = {
        CHAMPION_MEASURE: row.champion_ode_m,
        "leader in the search's engine (m)": row.leader_search_m,
        "leader in ODE (m)": row.leader_ode_m,
        "first generation's best (m)": trial.best_m[0],
        "coordination": row.coordination,
        "mean mutation effect": _mean(trial.mutation_effects),
        "mean size of a mutation's effect": _mean(np.abs(trial.mutation_effects)),
    }
    counts = trial.crossover_counts[trial.crossover_counts.any(axis=1)]
    for span, part in (("last generation", counts[-1:]), ("whole run", counts)):
        share = dict(zip(CROSSOVER_OUTCOMES, shares(part.sum(axis=0)), strict=True))
        measures[f"crossover between, {span}"] = share["between"]
        measures[f"crossover between or equal, {span}"] = share["between"] + share["equal"]
        measures[f"crossover better, {span}"] = share["better"]
    return measures | {
        "first generation's best in ODE (m)": trial.ode_m[0],
        "share of the champion's trials in ODE that end early": row.champion_early_share,
    }


def _mean(values: ArrayLike) -> float:
    known = np.asarray(values, float)[np.isfinite(values)]
    return float(known.mean()) if len(known) else math.nan
