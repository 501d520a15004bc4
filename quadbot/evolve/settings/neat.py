"""NEAT's settings. The defaults are the paper's."""

from typing import Annotated, Literal, get_args

import msgspec

from quadbot.model.schema import Record, about, within

MIN_POPULATION, MAX_POPULATION = 2, 5_000

FunctionName = Literal[
    "sigmoid", "sine", "cosine", "gaussian", "square", "absolute_root", "linear", "ones_complement"
]
# After `steady_after`: one species, fewer parents, and small steps, as the authors' wreck nearly every gait.
STEADYING = {
    "pressure": 5.0,
    "survival": 0.12,
    "target_species": 1,
    "threshold_step": 100.0,
    "weight_mutation": 1.0,
    "adult_age": 0,
    "link_mutation": 0.15,
    "power": 2.0,
    "power_octaves": 6.0,
}


class Neat(Record, frozen=True, kw_only=True):
    """Selection, speciation and variation."""

    pressure: Annotated[float, within(0, 1000, "Raw fitness is 2^(pressure x score).")] = 1.0
    survival: Annotated[float, within(0, 1, "Share of a species that may breed.")] = 0.2
    elite_offspring: Annotated[int, within(1, MAX_POPULATION, "Offspring needed to keep an elite.")] = 5
    stagnation: Annotated[int, within(1, 10_000, "Generations that a species may go without gain.")] = 15
    target_species: Annotated[int, within(1, 1000, "Species that the threshold steers towards.")] = 8
    threshold: Annotated[float, within(1e-6, 1000, "First compatibility threshold.")] = 6.0
    threshold_step: Annotated[float, within(0, 100, "Its change in a generation.")] = 0.3
    mismatch_cost: Annotated[float, within(0, 100, "Distance for a disjoint or excess link.")] = 2.0
    weight_cost: Annotated[float, within(0, 1000, "Distance for a mean weight difference of 1.")] = 1.0
    trait_cost: Annotated[float, within(0, 1000, "Distance for a mean trait difference of 1.")] = 1.0
    mutation_only: Annotated[float, within(0, 1, "Share of offspring with one parent.")] = 0.25
    pooled: Annotated[bool, about("Crossover draws shared genes from the whole species.")] = False
    weight_mutation: Annotated[float, within(0, 1, "Chance that a child's weights mutate.")] = 0.8
    link_mutation: Annotated[float, within(0, 1, "Chance for each adult link of such a child.")] = 0.1
    adult_age: Annotated[int, within(0, 250, "Younger links always mutate; in generations.")] = 18
    power: Annotated[float, within(0, 6, "A mutation adds a uniform value within this.")] = 2.5
    power_octaves: Annotated[float, within(0, 10, "Each child's power is up to this many halvings less.")] = (
        0.0
    )
    add_node: Annotated[float, within(0, 1, "Chance that a child gains a node.")] = 0.03
    add_link: Annotated[float, within(0, 1, "Chance that a child gains a link.")] = 0.05
    trait_mutation: Annotated[float, within(0, 1, "Chance that each trait of a child mutates.")] = 0.2
    trait_power: Annotated[float, within(0, 2, "Standard deviation of a trait's mutation.")] = 0.1
    first_weights: Annotated[float, within(0, 3, "First weights are uniform within this.")] = 3.0
    first_traits: Annotated[float, within(0, 1, "First traits are uniform within this.")] = 1.0
    functions: Annotated[
        tuple[FunctionName, ...],
        msgspec.Meta(min_length=1, description="Those that a CPPN's new node may have."),
    ] = get_args(FunctionName)
