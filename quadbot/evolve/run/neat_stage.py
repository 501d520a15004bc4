"""The generations of a run that NEAT breeds: CPPNs, or the substrate's weights themselves."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields
from numpy.typing import NDArray

from quadbot.evolve.neat import Population, SpeciesRecords
from quadbot.evolve.neat.genome import Genomes
from quadbot.evolve.run.judge import Candidate, distinct
from quadbot.evolve.run.scoring import Purpose, Scorer, fall_rate, mean_distance_m
from quadbot.evolve.run.starts import original_rows, score_from_starts, was_run
from quadbot.evolve.substrate import as_direct, build_controllers, first_genomes
from quadbot.model.controller import Controllers
from quadbot.sim.trials import OUTCOME, Outcomes
from quadbot.sim.worlds import Worlds


class NeatStage:
    controllers: Controllers
    outcomes: Outcomes

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.settings, self.generation = scorer, scorer.settings, 0
        self.population = self._population(first_genomes(self.settings, self._random()), 1)

    def advance(self, generation: int) -> dict[str, Any]:
        """Breed and score a generation, and give its figures for the history."""
        self.generation, settings, scorer = generation, self.settings, self.scorer
        if settings.encoding == "hybrid" and generation == settings.switch_generation + 1:
            self._switch_to_direct()
        self.population.neat = settings.neat(generation)
        genomes = self.population.ask(self._random())
        worlds = scorer.worlds(Purpose.SEARCH, generation, settings.worlds)
        self._run(build_controllers(genomes, settings, generation), worlds)
        if settings.starts > 1:
            scores, nominal = score_from_starts(scorer, self.controllers, self.outcomes, generation)
        else:
            scores = nominal = scorer.score(self.outcomes, worlds, generation)
        self.population.tell(scores)
        self.population.births["score"] = nominal  # so that parent and child are measured alike
        best, trials = self.population.ranking[0], self.outcomes[:, : len(worlds)]
        of_best = self.outcomes[best][was_run(self.outcomes[best])] if settings.starts > 1 else trials[best]
        return {
            "best_score": float(scores[best]),
            "mean_score": float(scores.mean()),
            "best_distance_m": mean_distance_m(of_best),
            "best_links": int(genomes.sizes[best]),
            "mean_links": round(float(genomes.sizes.mean()), 2),
            "species": " ".join(f"{name}:{size}" for name, size in self.population.species_sizes.items()),
            "speed_m_s": float(of_best["forward_m"].mean() / settings.robot.trial.seconds),
            "fall_rate": fall_rate(trials),
        }

    def leaders(self, count: int) -> list[Candidate]:
        genomes = self.population.genomes
        ranked = (
            Candidate(genomes.take([place]), self.controllers[[place]], self.generation)
            for place in self.population.ranking
        )
        return distinct(ranked, count)

    def births(self) -> bytes:
        return self.population.births.tobytes()

    def arrays(self) -> dict[str, NDArray]:
        population = self.population
        return {
            **population.genomes.arrays("population"),
            **population.representatives.arrays("representative"),
            "homes": population.species_of,
            "scores": population.scores,
            "outcomes": self.outcomes,
        }

    def restore(self, generation: int, ledger: SpeciesRecords, arrays: dict[str, NDArray]) -> None:
        self.generation = generation
        self.population = population = self._population(Genomes.from_arrays(arrays, "population"), generation)
        population.ledger, population.species_of, population.scores = (
            ledger,
            arrays["homes"],
            arrays["scores"],
        )
        population.representatives = Genomes.from_arrays(arrays, "representative")
        self.outcomes = require_fields(arrays["outcomes"], OUTCOME)  # format 1 has fewer
        parts = population.genomes, population.species_of, population.scores, self.outcomes
        if (
            {len(part) for part in parts} != {self.settings.population}
            or not np.isfinite(population.scores).all()
            or np.unique(population.species_of).tolist() != list(range(len(ledger.species)))
            or len(population.representatives) != len(ledger.species)
        ):
            raise ValueError("its genomes, scores and species do not match")
        self.controllers = build_controllers(population.genomes, self.settings, generation)

    def _run(self, controllers: Controllers, worlds: Worlds) -> None:
        settings, scorer, count = self.settings, self.scorer, len(controllers)
        run = partial(scorer.run_task, worlds=worlds, generation=self.generation)
        if self.generation == 1:
            self.controllers = controllers
            self.outcomes = np.zeros((count, max(len(worlds), settings.starts)), OUTCOME)
            self.outcomes[:, : len(worlds)] = run(controllers)
            return
        # Rows below `count` are the last generation's, and the rest are this one's.
        own_rows = count + np.arange(count)
        rows = own_rows
        if not settings.worlds and settings.task != "commands":  # in one fixed world, a copy needs no trial
            rows = original_rows(np.concatenate([self.controllers, controllers]))[count:]
        new = np.flatnonzero(rows == own_rows)
        parents = self.population.births["parents"][new]
        # Children of long-lived parents start first, so that few lanes idle while the last trials end.
        expected_steps = self.outcomes["steps"][parents, : len(worlds)].sum(axis=(1, 2))
        new = new[np.argsort(-expected_steps, kind="stable")]
        outcomes = np.concatenate([self.outcomes, np.zeros_like(self.outcomes)])
        outcomes[count + new, : len(worlds)] = run(controllers[new])
        self.controllers, self.outcomes = controllers, outcomes[rows]

    def _switch_to_direct(self) -> None:
        old = self.population
        self.population = self._population(as_direct(old.genomes, self.settings), self.generation)
        self.population.ledger.next_species = old.ledger.next_species
        self.population.tell(old.scores)

    def _population(self, genomes: Genomes, generation: int) -> Population:
        return Population(genomes, self.settings.neat(generation), noisy=self.settings.worlds > 0)

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.scorer.seed(Purpose.BREEDING, self.generation))
