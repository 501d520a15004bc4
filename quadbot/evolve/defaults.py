"""The search settings that suit each task."""

from pathlib import Path
from typing import Any

import msgspec

from quadbot.evolve.settings import Settings
from quadbot.evolve.settings.file import merged
from quadbot.model.errors import InputError, suggest
from quadbot.model.gait import Gait, load_gait
from quadbot.model.robot import Robot
from quadbot.model.robot_file import load_robot
from quadbot.model.schema import convert

_FIXED_TOPOLOGY = {"add_node": 0.0, "add_link": 0.0}
_STEADY_SELECTION = {
    "pressure": 10.0,
    "survival": 0.4,
    "pooled": True,
    "mutation_only": 0.0,
    "power": 0.2,
    "first_weights": 0.7,
    "first_traits": 0.5,
    "target_species": 1,
    "threshold": 100.0,
    "adult_age": 0,
    "power_octaves": 4.0,
}
_IN_RANDOM_WORLDS = {
    "encoding": "hybrid",
    "cppn": {**_STEADY_SELECTION, "link_mutation": 0.3},
    "direct": {**_FIXED_TOPOLOGY, **_STEADY_SELECTION, "link_mutation": 0.1},
}
# What differs from the defaults in settings/, which are the paper's.
_TASKS: dict[str, dict[str, Any]] = {
    "commands": {
        **_IN_RANDOM_WORLDS,
        "generations": 480,
        "population": 256,
        "worlds": 8,
        "substrate": {"kind": "legs", "mirrored": True},
        "judging": {"share": 0.02, "leaders": 1, "finalists": 3, "verdict_worlds": 32},
    },
    "straight": {
        **_IN_RANDOM_WORLDS,
        "generations": 150,
        "population": 200,
        "worlds": 4,
        "substrate": {
            "input_scale": 0.3,
            "output_scale": 0.01,
            "rhythm_scale": 1.3,
            "steering_scale": 2.0,
            "stance_reach_rad": 0.5,
            "clock_octaves": 0.5,
            "mirrored": True,
        },
        "judging": {"leaders": 1, "finalists": 5},
    },
    "paper": {"encoding": "hyperneat", "direct": _FIXED_TOPOLOGY},
}
# The direct phase refines weights that a CPPN painted. So they are not young, and few mutate at a time.
_PAPER_HYBRID: dict[str, Any] = {"direct": {"adult_age": 0, "link_mutation": 0.001}}
# The authors' code has no dead zone. The rest keeps luck out of the search, as docs/paper.md explains.
_AUTHORS_CODE: dict[str, Any] = {
    "generations": 625,
    "steady_after": 500,
    "starts": 32,
    "spare_reversals": 120,
    "substrate": {"dead_zone": 0.0},
    "judging": {"share": 0.05, "leaders": 1, "finalists": 3, "final_worlds": 4, "verdict_worlds": 8},
}
# A gait that follows commands already needs only a short run, with all conditions from the start.
_REFINING: dict[str, Any] = {
    "generations": 110,
    "training": {"ramp": 0.0, "coarse": 0.8},
    "strategy": {"rate": 0.25, "noise": 1.0},
}
_PAPER_SHEET_FIELDS = {"layout", *_TASKS["straight"]["substrate"]} - {"mirrored"}
MOST_CPPN_GENERATIONS = 25  # before the evolution strategy takes over


def make_settings(
    robot: Robot | str | Path | None = None, *, start: Gait | str | Path | None = None, **changes: Any
) -> Settings:
    """Checked settings for a robot. A change names a field of `Settings`; a dict changes part of a group.

    make_settings("paper", encoding="ftneat", seed=3, direct={"link_mutation": 0.1})

    With `start`, the run refines that gait. The default robot is that gait's own, or else `table`.
    """
    gait = None if start is None else load_gait(start)
    robot = load_robot((gait.contract.robot if gait else "table") if robot is None else robot)
    changes = msgspec.to_builtins({**changes, "robot": robot}, enc_hook=_from_numpy)
    task = changes.setdefault("task", _usual_task(robot, changes.get("substrate")))
    if task not in list(_TASKS):
        raise InputError(f"The settings: task is {task!r:.40}. {suggest(str(task), _TASKS)}")
    defaults = _TASKS[task]
    if task == "paper" and changes.get("encoding") == "hybrid":
        defaults = merged(defaults, _PAPER_HYBRID)
    if task == "paper" and robot.trial.authors_code:
        defaults = merged(defaults, _AUTHORS_CODE)
    if gait:
        if task != "commands" or gait.contract.robot.servo.ideal or changes.get("encoding", "es") != "es":
            raise InputError(
                f"{gait.source} can be refined only by the encoding `es`, from and for a robot with real "
                "servos. Leave out the encoding, or start a new run without the gait."
            )
        defaults = merged(defaults, {"encoding": "es", **(_REFINING if gait.contract.command_range else {})})
    plain = merged(defaults, changes)
    settings = convert(plain, Settings, "The settings")
    switch = max(1, round(settings.generations / 2))
    on_legs = settings.substrate.kind == "legs"  # only its search has schedules
    switch = min(switch, MOST_CPPN_GENERATIONS) if on_legs else switch
    derived = {"switch_generation": switch, "horizon": settings.generations if on_legs else 1}
    settings = msgspec.structs.replace(
        settings, **{name: plain.get(name, value) for name, value in derived.items()}
    )
    return msgspec.structs.replace(settings, start=start_vector(settings, gait)) if gait else settings


def start_vector(settings: Settings, gait: Gait) -> tuple[float, ...]:
    from quadbot.evolve.substrate.legs import LegSubstrate  # it loads Numba
    from quadbot.export.onnx_gait import read_controller

    return tuple(LegSubstrate(settings).vector_of(read_controller(gait)[0]).tolist())


def _usual_task(robot: Robot, substrate: object) -> str:
    """The paper's sheets take no commands, so a change to them asks for a straight walk."""
    if robot.servo.ideal:
        return "paper"
    on_sheets = (
        isinstance(substrate, dict)
        and substrate.get("kind", "paper" if substrate.keys() & _PAPER_SHEET_FIELDS else "legs") == "paper"
    )
    return "straight" if on_sheets else "commands"


def _from_numpy(value: Any) -> object:
    if not hasattr(value, "tolist"):
        raise InputError(
            f"The settings hold numbers, text, lists and dicts, not {value!r:.60}. "
            "A fitness function goes to evolve(settings, folder, fitness=...)."
        )
    return value.tolist()
