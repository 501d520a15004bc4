"""What a study found, in words."""

from collections.abc import Sequence

from quadbot.analysis.pages import format_number
from quadbot.analysis.study_report.statistics import CHAMPION_MEASURE, RankSumTest, TreatmentSummary, least_p

SIGNIFICANT_P, PAPER_P = 0.05, 1e-4


def summary_text(summaries: Sequence[TreatmentSummary]) -> str:
    width = max(len(summary.treatment) for summary in summaries)
    return "\n".join(
        f"{summary.treatment:<{width}}  in ODE, champions go {summary.champion_ode_m:.2f} m "
        f"(standard error {format_number(summary.champion_ode_error_m)}), "
        f"{summary.champion_early_share:.0%} of their trials end early, "
        f"coordination {format_number(summary.coordination)}"
        for summary in summaries
    )


def winners(tests: Sequence[RankSumTest]) -> list[str]:
    """For each pair of treatments, whose champions go further in ODE, if the test can tell."""
    found = []
    for test in tests:
        if test.measure == CHAMPION_MEASURE:
            pair = [(test.first_mean, test.first), (test.second_mean, test.second)]
            (ahead_m, ahead), (behind_m, behind) = pair if test.first_higher >= 0.5 else pair[::-1]
            share = max(test.first_higher, 1 - test.first_higher)
            claim = (
                f"{ahead} beats {behind}"
                if test.p < SIGNIFICANT_P
                else f"No winner between {ahead} and {behind}"
            )
            found.append(
                f"{claim}: champions go {ahead_m:.2f} m against {behind_m:.2f} m in ODE, and further in "
                f"{share:.0%} of the pairs of trials (p = {test.p:.2g})."
            )
    return found


def sample_warning(trials: int) -> str | None:
    """Whether the trials are too few for a significant result, however large the difference."""
    least = least_p(trials)
    for level, name in ((SIGNIFICANT_P, "significance"), (PAPER_P, "the paper's p")):
        if least >= level:
            needed = next(more for more in range(trials, 100) if least_p(more) < level)
            return (
                f"Too few trials for {name}: with {trials} of each, no p can be below {least:.2g}. "
                f"A p below {level:g} needs {needed} or more."
            )
    return None
