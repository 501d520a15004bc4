"""Getting up from the floor and lying down again. No other part of a run knows how that is done."""

from collections.abc import Callable, Iterator

import numpy as np

from quadbot.model.anatomy import LEGS
from quadbot.model.log import MAX_TICKS, RAMP_IN, RAMP_OUT
from quadbot.model.robot import Robot
from quadbot.robot.deployment.loop import Loop
from quadbot.robot.deployment.motions import Motion
from quadbot.robot.guards.stop import Stop, StopAction, stop_at
from quadbot.robot.rising import Route, sinking
from quadbot.robot.rising.moves import glide, hold
from quadbot.robot.rising.pacing import Move, Pacer
from quadbot.robot.tick import Tick

MAX_STALLS = 2


class Posture:
    """One rise along a route, and the way back from wherever that ended."""

    def __init__(self, robot: Robot, loop: Loop, route: Route) -> None:
        self._robot, self._loop, self._route = robot, loop, route
        self._way_down: list[Move] = []
        self._touched = np.zeros(LEGS, bool)  # each foot, in the last move

    def stand_up(self, called_off: Callable[[], bool]) -> Stop | None:
        """Rise until the robot stands, a stop comes or it is `called_off`."""
        robot, route = self._robot, self._route
        settling = Move(hold(robot, route.stepping.goals_rad[-1], robot.trial.settle_s))
        for move in (*route.up, settling):
            angles_rad = self._loop.tick.servos.angle_rad
            if (joint := move.joint_left_behind(angles_rad)) is not None:
                problem = "cannot bring its leg beneath the robot. Free it, and start from the rest pose."
                return stop_at(self._loop.servos.wiring, joint, "jam", problem, StopAction.TORQUE_OFF)
            pacer = Pacer(robot, move, angles_rad)
            stop = self._play(pacer, RAMP_IN, called_off, stays_level=move.stays_level)
            if move is route.lifting and not (stop or called_off()):
                stop = self._check_mirrored_knees()
            if stop or called_off():
                self._way_down = route.lowering if move is settling else self._turning_back(move, pacer)
                return stop
        self._way_down = route.lowering
        return None

    def lie_down(self, stop: Stop | None) -> Iterator[Stop]:
        """Go down from the present goals, unless a stop forbids it. Yields `stop`, and any that follow."""
        robot, loop, moves = self._robot, self._loop, self._way_down
        if moves is self._route.lowering:
            moves = [Move(glide(robot, np.array([loop.servos.goal_rad, moves[0].goals_rad[0]]))), *moves]
        pacers, stalls = [Pacer(robot, move, loop.tick.servos.angle_rad) for move in moves], 0
        jammed = []
        while pacers or stop:
            if stop:
                yield stop
                stalls += stop.reason == "stall"
                if stop.action is StopAction.TORQUE_OFF or stalls > MAX_STALLS:
                    return
                if stop.reason == "stall":
                    loop.servos.rearm_watchdog()
            if (stop := self._play(pacers[0], RAMP_OUT)) is None:
                jammed.append(pacers.pop(0).jammed_joint)
        # Only now, since a robot that went limp on three bent legs would fall further.
        if (joint := next((joint for joint in jammed if joint is not None), None)) is not None:
            problem = "was blocked as the robot lay down, which may tip it over. Free it."
            yield stop_at(loop.servos.wiring, joint, "jam", problem, StopAction.TORQUE_OFF)

    def _check_mirrored_knees(self) -> Stop | None:
        """In the lift, a knee that is folded the other way stands on its foot. A reversed one cannot."""
        for knee in self._route.mirrored_knees if self._robot.sensors.foot_switches else ():
            if not self._touched[knee // 3]:
                problem = (
                    "reads as folded the other way, but its foot never touched the floor. Start from the "
                    "rest pose. If it lay so, its direction is wrong: run `quadbot calibrate`."
                )
                return stop_at(self._loop.servos.wiring, knee, "lean", problem, StopAction.LIE_DOWN)
        return None

    def _turning_back(self, move: Move, pacer: Pacer) -> list[Move]:
        """Undo the steps that were taken, and sink. A robot that had to sort its legs stays in its crouch."""
        route, moves, poses = self._route, [], [np.array(self._loop.servos.goal_rad)]
        undoing = Move(pacer.played_rad[::-1], gives_way=True)
        if move is route.stepping:
            return [undoing, *route.retreat]
        if move is route.refolding:
            moves, poses = [undoing], [route.lifting.goals_rad[-1]]
        if move is route.refolding or move is route.lifting:
            poses.append(route.lifting.goals_rad[0])
        return moves + sinking(self._robot, np.array(poses), to_rest=route.from_rest)

    def _play(
        self, pacer: Pacer, stage: int, called_off: Callable[[], bool] = bool, *, stays_level: bool = False
    ) -> Stop | None:
        if pacer.is_over:
            return None
        self._touched[:] = False

        def goal_at(_: int, tick: Tick) -> list[float]:
            self._touched |= np.greater(tick.touch, 0)
            return pacer.next_goal(tick.servos.angle_rad)

        motion = Motion(
            stage,
            MAX_TICKS,
            goal_at,
            is_over=lambda _: pacer.is_over or called_off(),
            stays_level=stays_level,
        )
        return self._loop.play(motion, lying_down=stage == RAMP_OUT)
