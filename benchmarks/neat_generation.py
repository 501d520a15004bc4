"""One generation's breeding, speciation and substrate building, beside neat-python making the same queries.

Both evolve 150 CPPNs towards a fixed pattern of weights, with no physics, and ask each about 400 points.
"""

import argparse
import math
import random
import tempfile
import time
from pathlib import Path

import neat
import numpy as np

from quadbot.evolve.defaults import make_settings
from quadbot.evolve.neat import Population
from quadbot.evolve.substrate import build_controllers, first_genomes
from quadbot.evolve.substrate.paper_sheet import CPPN_BIAS

SETTINGS = make_settings("paper", encoding="hyperneat")
LAYOUT = SETTINGS.substrate.layout
POINTS = [(CPPN_BIAS, *source, *target) for target in LAYOUT for source in LAYOUT]
PATTERN = np.array([3 * math.sin(3 * x1 * y2) * math.cos(2 * y1 + x2) for _, x1, y1, x2, y2 in POINTS])


def _attribute(name: str, mean: float, deviation: float, rate: float) -> dict[str, object]:
    values = {"init_mean": mean, "init_stdev": deviation, "max_value": 3, "min_value": -3}
    values |= {"mutate_rate": rate, "mutate_power": 1.4, "replace_rate": 0}
    return {f"{name}_{key}": value for key, value in {**values, "init_type": "gaussian"}.items()}


NEAT_PYTHON: dict[str, dict[str, object]] = {
    "NEAT": {
        "pop_size": SETTINGS.population,
        **{"fitness_criterion": "max", "fitness_threshold": 1, "no_fitness_termination": True},
        "reset_on_extinction": False,
    },
    "DefaultGenome": {
        **{"num_inputs": 5, "num_outputs": 2, "num_hidden": 0, "feed_forward": True},
        **{"initial_connection": "full_direct", "single_structural_mutation": False},
        "structural_mutation_surer": "default",
        **{"conn_add_prob": 0.05, "node_add_prob": 0.03, "conn_delete_prob": 0, "node_delete_prob": 0},
        **{"compatibility_disjoint_coefficient": 2, "compatibility_weight_coefficient": 1},
        "activation_options": "sigmoid tanh sin gauss square abs clamped identity",
        **{"activation_default": "random", "activation_mutate_rate": 0},
        **{"aggregation_default": "sum", "aggregation_options": "sum", "aggregation_mutate_rate": 0},
        **{"enabled_default": True, "enabled_mutate_rate": 0},
        **{"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0},
        **_attribute("weight", 0, 1.7, 0.08),
        **_attribute("bias", 0, 0, 0),
        **_attribute("response", 1, 0, 0),
    },
    "DefaultSpeciesSet": {"compatibility_threshold": 3},
    "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 15, "species_elitism": 1},
    "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
}


def ours(generations: int) -> tuple[float, float]:
    """Seconds a generation, and the mean number of links at the end."""
    numbers = np.random.default_rng(0)
    population = Population(first_genomes(SETTINGS, numbers), SETTINGS.cppn)
    start_s = time.process_time()
    for _ in range(generations):
        weights = build_controllers(population.ask(numbers), SETTINGS, 1)["input_weights"]
        population.tell(-((weights.reshape(len(weights), -1) - PATTERN) ** 2).mean(axis=1))
    return (time.process_time() - start_s) / generations, population.genomes.sizes.mean()


def neat_python(generations: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in section.items())
                for name, section in NEAT_PYTHON.items()
            )
        )
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(*parts, str(path))

    def score(genomes: list[tuple[int, neat.DefaultGenome]], config: neat.Config) -> None:
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            weights = np.array([network.activate(point) for point in POINTS]).clip(-1, 1) * 3
            genome.fitness = -float(((weights[:, 0] - PATTERN) ** 2).mean())

    random.seed(0)
    population = neat.Population(config)
    start_s = time.process_time()
    population.run(score, generations)
    links = np.mean([len(genome.connections) for genome in population.population.values()])
    return (time.process_time() - start_s) / generations, links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=40)
    generations = parser.parse_args().generations
    ours(2)  # compiles
    (our_s, our_links), (their_s, their_links) = ours(generations), neat_python(generations)
    print("| Measure | quadbot | neat-python | Ratio |\n" + "|---" * 4 + "|")
    times = f"{our_s * 1e3:.1f} ms | {their_s * 1e3:.0f} ms"
    print(f"| A generation, mean of {generations} | {times} | {their_s / our_s:.0f}x |")
    print(f"| Links in a CPPN at the end | {our_links:.0f} | {their_links:.0f} | |")


if __name__ == "__main__":
    main()
