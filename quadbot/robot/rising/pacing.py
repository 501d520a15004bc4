"""Plays a move with an eye on the joints: it can wait for one that is slow, or spare one that is blocked."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadbot.model.anatomy import JOINTS
from quadbot.model.robot import Robot
from quadbot.model.rotation import Floats
from quadbot.robot.guards.jam import rad_per_load

SLOWEST_PACE = 0.2
# A lag is a joint's distance from its goal, as a share of the one at which its servo gives its full output.
BEHIND_LAG, GIVING_WAY_LAG, SLOW_LAG = 0.7, 0.9, 1.1
_WINDOW_S, _STUCK_RAD, _BLOCKED_RAD = 0.16, 0.008, 0.03  # by how much a joint gains on its goal in that time
_FURTHEST_RAD = 0.5  # from its goal, for a joint that gives way and still moves
_LEAST_LAG_RAD = 0.15  # stiff servos lag by this much from their delay alone
# A joint that has been blocked this long in one move eases to this share of stall, below the strain guard's.
_PUSHING_S, _EASED_LOAD = 0.6, 0.42


class Move(NamedTuple):
    goals_rad: Floats
    """A row a tick."""
    waits_above: float = np.inf
    """It slows down for a joint with this lag, or the other legs would tip the body onto that one."""
    gives_way: bool = False
    """A joint that the floor holds back is not asked for its full output, and catches up when it is free."""
    only_above: float = -1.0
    """It is left out unless a joint lags its last goals by this much."""
    stays_level: bool = False
    """All four legs move the body evenly, so the guard against leaning applies."""
    eases: bool = True
    """A joint that gives way and stays blocked pushes less hard."""
    jams_above_rad: Floats | float = np.inf
    """No floor holds a joint this far back, so one that gives way by more is jammed."""
    begins_within_rad: float = np.inf
    """With a joint further than this from its first goal, the move would tip the robot over that leg."""

    def joint_left_behind(self, angles_rad: Sequence[float]) -> int | None:
        """A joint that forbids this move to begin."""
        lags_rad = abs(self.goals_rad[:1] - angles_rad)
        return int(lags_rad.argmax()) if (lags_rad > self.begins_within_rad).any() else None


class Pacer:
    """One playing of a move, by a robot whose joints are at `angles_rad`."""

    def __init__(self, robot: Robot, move: Move, angles_rad: Sequence[float]) -> None:
        servo, self._goals_rad, self._row = robot.servo, move.goals_rad, -1.0
        full_rad = servo.output_cap / (servo.position_gain * servo.duty_per_rad)
        self._waiting_rad = move.waits_above * (unit_rad := max(full_rad, _LEAST_LAG_RAD))
        self._giving_rad = GIVING_WAY_LAG * full_rad if move.gives_way else np.inf
        self._jams_above_rad = move.jams_above_rad
        self.jammed_joint: int | None = None
        self._eased_rad = _EASED_LOAD * rad_per_load(robot) if move.gives_way and move.eases else np.inf
        self._blocked_ticks, self._pushing_ticks = np.zeros(JOINTS), _PUSHING_S / robot.control.period_s
        self._furthest_rad = _FURTHEST_RAD if move.gives_way else np.inf
        self._recent_rad = deque([angles_rad], maxlen=1 + round(_WINDOW_S / robot.control.period_s))
        if move.only_above > 0 and abs(move.goals_rad[-1] - angles_rad).max() < move.only_above * unit_rad:
            self._goals_rad = move.goals_rad[:0]

    @property
    def is_over(self) -> bool:
        return self._row >= len(self._goals_rad) - 1

    @property
    def played_rad(self) -> Floats:
        return self._goals_rad[: int(self._row + 1)]

    def next_goal(self, angles_rad: Sequence[float]) -> list[float]:
        self._recent_rad.append(angles_rad)
        goals, last, angles = self._goals_rad, len(self._goals_rad) - 1, np.array(angles_rad)
        lag = goals[max(int(self._row), 0)] - angles
        gained = (angles - self._recent_rad[0]) * np.sign(lag)
        waits = self._row >= 0 and ((abs(lag) > self._waiting_rad) & (gained > _STUCK_RAD)).any()
        self._row = min(self._row + (SLOWEST_PACE if waits else 1), last)
        row, share = int(self._row), self._row % 1
        goal = goals[row] + share * (goals[min(row + 1, last)] - goals[row])
        blocked = gained < _BLOCKED_RAD
        self._blocked_ticks += blocked & (abs(goal - angles) > self._eased_rad)
        # Only the end of the move counts: a foot that a step left behind catches up as the body sinks.
        jammed = blocked & (abs(goal - angles) > self._jams_above_rad)
        self.jammed_joint = int(jammed.argmax()) if jammed.any() else None
        tired = self._blocked_ticks > self._pushing_ticks
        most_rad = np.minimum(self._giving_rad, np.where(tired, self._eased_rad, np.inf))
        spared = goal.clip(angles - most_rad, angles + most_rad)
        goal = goal.clip(angles - self._furthest_rad, angles + self._furthest_rad)
        chosen: list[float] = np.where(blocked, spared, goal).tolist()
        return chosen
