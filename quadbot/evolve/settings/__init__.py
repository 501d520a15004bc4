"""Everything that decides a run's result. The defaults written here are the paper's."""

from typing import Annotated, Literal, get_args

from msgspec.structs import force_setattr, replace

from quadbot.evolve.settings.neat import MAX_POPULATION, MIN_POPULATION, STEADYING, Neat
from quadbot.evolve.settings.substrate import Substrate
from quadbot.model.robot import Robot
from quadbot.model.schema import Record, about, within

__all__ = ["MAX_POPULATION", "MIN_POPULATION", "Neat", "Settings", "Substrate"]

RUN_FORMAT = 2
MAX_GENERATIONS = 100_000
MAX_EVALUATIONS = 20_000_000
MAX_SEED = 2**32 - 1
BUILT_IN_FITNESS = "built-in"

Encoding = Literal["hyperneat", "ftneat", "hybrid", "es"]
SearchEngine = Literal["batch", "ode"]
Task = Literal["commands", "straight", "paper"]
ENCODINGS: tuple[Encoding, ...] = get_args(Encoding)
SEARCH_ENGINES: tuple[SearchEngine, ...] = get_args(SearchEngine)


class Strategy(Record, frozen=True, kw_only=True):
    """The evolution strategy. Each weight is measured in its own step size, which the substrate sets."""

    pairs: Annotated[int, within(1, 100_000, "Most pairs of opposite samples in one update.")] = 256
    noise: Annotated[float, within(0.01, 100, "Standard deviation of the samples, at first.")] = 1.7
    final_noise: Annotated[float, within(0.01, 100, "The same at the horizon.")] = 0.6
    rate: Annotated[float, within(0, 10, "Learning rate, at first.")] = 0.65
    final_rate: Annotated[float, within(0, 10, "The same at the horizon.")] = 0.05
    momentum: Annotated[float, within(0, 0.999, "Share of the gradient's running mean that is kept.")] = 0.8
    decay: Annotated[float, within(0, 1, "Shrinks the senses' weights, for each unit of the rate.")] = 0.003


class Training(Record, frozen=True, kw_only=True):
    """The worlds of the task `commands`. Sizes are relative to the robot, so that they suit any."""

    seconds: Annotated[float, within(0.1, 60, "Length of a trial at first, up to the robot's own.")] = 4.0
    final_seconds: Annotated[float, within(0.1, 60, "The same at the horizon.")] = 8.0
    forward: Annotated[float, within(0.01, 20, "Top speed, in leg lengths a second.")] = 1.3
    backward: Annotated[float, within(0.01, 20, "The same backwards.")] = 0.85
    sideways: Annotated[float, within(0.01, 20, "The same sideways.")] = 0.55
    turn_rad_s: Annotated[float, within(0.01, 10, "Fastest turn, in radians a second.")] = 0.9
    tiles: Annotated[float, within(0, 0.5, "Highest tiles and bumps, in leg lengths.")] = 0.16
    slope_rad: Annotated[float, within(0, 0.6, "Steepest slope, in radians.")] = 0.21
    push: Annotated[float, within(0, 5, "Hardest push, as a share of the robot's weight.")] = 1.05
    ramp: Annotated[float, within(0, 1, "Share of the horizon over which the worlds grow harder.")] = 0.04
    coarse: Annotated[float, within(0, 1, "Share of the horizon that runs with twice the step.")] = 0.85


class Judging(Record, frozen=True, kw_only=True):
    """ODE's part. A run in the nominal world alone uses that one world in place of each count of worlds."""

    share: Annotated[float, within(0, 0.9, "ODE's share of the cost of the generations.")] = 0.15
    step_cost: Annotated[float, within(1, 10_000, "Batch steps that cost as much as one of ODE's.")] = 150.0
    leaders: Annotated[int, within(1, 100, "Leading genomes that ODE re-scores during the run.")] = 3
    worlds: Annotated[int, within(1, 1000, "Fresh worlds for that.")] = 4
    shortlist: Annotated[int, within(1, 1000, "Leaders that the batch engine scores again at the end.")] = 32
    shortlist_worlds: Annotated[int, within(1, 1000, "Fresh worlds for that.")] = 32
    finalists: Annotated[int, within(1, 1000, "The best of those, among which ODE picks.")] = 8
    final_worlds: Annotated[int, within(1, 1000, "Fresh worlds for that.")] = 12
    verdict_worlds: Annotated[int, within(1, 1000, "Further fresh worlds for the verdict.")] = 40


class Settings(Record, frozen=True, kw_only=True):
    format: int = RUN_FORMAT
    task: Annotated[Task | None, about("What is scored. Format 1 has none, and its servos decide.")] = None
    encoding: Encoding
    engine: SearchEngine = "batch"
    seed: Annotated[int, within(0, MAX_SEED, "Decides every random choice.")] = 0
    generations: Annotated[int, within(1, MAX_GENERATIONS, "Length of the run.")] = 1000
    population: Annotated[int, within(MIN_POPULATION, MAX_POPULATION, "Genomes in a generation.")] = 150
    worlds: Annotated[int, within(0, 256, "Fresh worlds for each score; 0 is the nominal one alone.")] = 0
    starts: Annotated[int, within(1, 256, "Most starts for a leading genome, in the task `paper`.")] = 1
    spare_reversals: Annotated[
        int, within(0, 100_000, "The search stops a trial this far ahead of its reversals' pace; 0 never.")
    ] = 0
    steady_after: Annotated[
        int, within(0, MAX_GENERATIONS, "Later generations refine a gait until it lasts; 0 never.")
    ] = 0
    switch_generation: Annotated[int, within(1, MAX_GENERATIONS, "The hybrid's last with CPPNs.")] = 500
    horizon: Annotated[int, within(1, MAX_GENERATIONS, "Where the schedules end. Extending keeps it.")] = 1000
    fitness: Annotated[str, about("The name of the fitness function.")] = BUILT_IN_FITNESS
    cppn: Neat = Neat()
    direct: Neat
    substrate: Substrate = Substrate()
    strategy: Strategy = Strategy()
    training: Training = Training()
    judging: Judging = Judging()
    start: Annotated[tuple[float, ...], about("The weights that `es` starts from; none is at random.")] = ()
    robot: Robot

    def __post_init__(self) -> None:
        force_setattr(self, "format", RUN_FORMAT)
        force_setattr(self, "task", self.task or ("paper" if self.robot.servo.ideal else "straight"))
        if self.substrate.kind == "paper" and (self.task == "commands" or self.encoding == "es"):
            raise ValueError(
                'the paper\'s substrate takes no commands and no `es`. Give substrate.kind = "legs"'
            )
        if self.start and self.encoding != "es":
            raise ValueError("only the encoding `es` can start from a gait. Leave out the encoding")
        if self.starts > 1 and (self.worlds or self.task != "paper" or self.substrate.kind != "paper"):
            raise ValueError("starts is for the paper's task and substrate, with worlds = 0. Give starts = 1")
        if self.steady_after and self.starts == 1:
            raise ValueError("steady_after needs several starts. Give steady_after = 0, or more starts")
        if self.direct.add_node or self.direct.add_link:
            raise ValueError("direct.add_node and direct.add_link must be 0, as the substrate is fixed")
        if self.generations * self.population > MAX_EVALUATIONS:
            raise ValueError(f"generations times population may be {MAX_EVALUATIONS:,} at most. Lower one")

    def is_direct(self, generation: int) -> bool:
        """Whether a generation searches the substrate's weights themselves, with no CPPN."""
        return self.encoding != "hyperneat" and generation > self.cppn_generations

    @property
    def cppn_generations(self) -> int:
        """The generations before the direct ones, if there are any of those."""
        return self.switch_generation if self.encoding == "hybrid" else 0

    def uses_strategy(self, generation: int) -> bool:
        """A hybrid goes on with the evolution strategy, or on the paper's substrate with FT-NEAT."""
        return self.is_direct(generation) and self.encoding != "ftneat" and self.substrate.kind == "legs"

    def progress(self, generation: float) -> float:
        """From 0 where a hybrid switches, or another run begins, to 1 at the horizon."""
        first = self.cppn_generations
        return min(max(generation - first, 0) / max(self.horizon - first, 1), 1.0)

    def is_steadying(self, generation: int) -> bool:
        return 0 < self.steady_after < generation

    def neat(self, generation: int) -> Neat:
        neat = self.direct if self.is_direct(generation) else self.cppn
        return replace(neat, **STEADYING) if self.is_steadying(generation) else neat
