"""ODE as the authority: it scores the leaders during a run, and picks the champion at its end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from quadbot.evolve.neat.genome import Genomes
from quadbot.evolve.run.scoring import Purpose, Scorer, mean_distance_m
from quadbot.model.controller import Controllers
from quadbot.sim.trials import Outcomes


@dataclass(frozen=True)
class Candidate:
    genome: Genomes | None  # one, or None from the evolution strategy
    controller: Controllers  # shape (1,)
    generation: int


@dataclass
class Judge:
    """Keeps the best candidate so far, the incumbent, but not its score: each re-scoring uses new worlds.

    Its budget is counted in steps and not in seconds, so that a run is the same on any machine's clock.
    """

    scorer: Scorer
    credit_steps: float = 0.0
    incumbent: Candidate | None = None

    def add_budget(self, search_steps: int) -> bool:
        """Add ODE's share of a generation's cost to its budget, and tell whether that allows a re-scoring."""
        judging = self.scorer.settings.judging
        self.credit_steps += search_steps / judging.step_cost * judging.share / (1 - judging.share)
        return judging.share > 0 and self.credit_steps >= 0

    def rescore(self, leaders: Sequence[Candidate], generation: int) -> dict[str, float]:
        """Score the leaders and the incumbent, and give the history's figures for the first leader."""
        scorer = self.scorer
        worlds = scorer.worlds(Purpose.RESCORING, generation, scorer.settings.judging.worlds)
        candidates = self._with_incumbent(leaders)
        outcomes = self._run(candidates, worlds, generation, "ode")
        scores = scorer.score(outcomes, worlds, generation)
        self.credit_steps -= int(outcomes["steps"].sum())
        # The strategy's mean gains too little between two re-scorings for a few worlds to tell.
        self.incumbent = candidates[scores.argmax()] if leaders[0].genome else None
        rerun = self._run(candidates[:1], worlds, generation, scorer.settings.engine)
        return {
            "ode_score": float(scores[0]),
            "ode_distance_m": mean_distance_m(outcomes[0]),
            "rerun_score": float(scorer.score(rerun, worlds, generation)[0]),
            "rerun_distance_m": mean_distance_m(rerun),
        }

    def champion(self, shortlist: Sequence[Candidate], generation: int) -> Candidate:
        """ODE's pick among the incumbent and the best of the last generation's leaders."""
        scorer, settings = self.scorer, self.scorer.settings
        if (settings.worlds or settings.is_steadying(generation)) and settings.engine != "ode":
            worlds = scorer.worlds(Purpose.SHORTLIST, generation, settings.judging.shortlist_worlds)
            scores = scorer.score(
                self._run(shortlist, worlds, generation, settings.engine), worlds, generation
            )
            shortlist = [shortlist[place] for place in np.argsort(-scores, kind="stable")]
        finalists = self._with_incumbent(shortlist[: settings.judging.finalists])
        count = settings.judging.final_worlds
        if settings.task == "commands":  # after a few generations, the finalists are not worth more
            count = min(count, generation)
        worlds = scorer.worlds(Purpose.FINAL, generation, count)
        return finalists[
            scorer.score(self._run(finalists, worlds, generation, "ode"), worlds, generation).argmax()
        ]

    def _with_incumbent(self, leaders: Sequence[Candidate]) -> list[Candidate]:
        return distinct([*leaders, *filter(None, [self.incumbent])], len(leaders) + 1)

    def _run(
        self, candidates: Sequence[Candidate], worlds: np.ndarray, generation: int, engine: str
    ) -> Outcomes:
        return self.scorer.run_task(
            np.concatenate([entry.controller for entry in candidates]), worlds, generation, engine
        )


def distinct(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """The first `count` whose controllers differ."""
    found: dict[bytes, Candidate] = {}
    for candidate in candidates:
        found.setdefault(candidate.controller.tobytes(), candidate)
        if len(found) == count:
            break
    return list(found.values())
