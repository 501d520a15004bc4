"""What is known of each parameter before a fit, and how well the simulator can ever determine it."""

import math

from quadbot.analysis.fitting.parameters import (
    CREEP,
    IMU_TURN,
    SENSOR_DELAY,
    STRENGTHS,
    ZERO_ERRORS,
    Parameter,
    value_of,
)
from quadbot.model.anatomy import GRAVITY_M_S2
from quadbot.model.robot import MAX_DELAY_STEPS, Ground, Robot
from quadbot.model.schema import fields_of

# Friction laws differ: a cone, or a square inside or round it, and feet that give before they slip. A walk
# seldom slips, so a fit has been off by a factor of 2, and only a floor beyond that counts as different.
FRICTION_ERROR, CREEP_ERROR = 0.4, 0.7
# Contacts also differ in their damping, which a fit mimics with a floor that is several times too firm.
SOFTNESS_ERROR, FIRMEST_FLOOR = 1.1, 1 / 3  # the second is a factor on a hard floor's softness
FIRM_CREEP_M_S, MAX_CREEP_M_S = 0.015, 2.0  # of one foot under the robot's whole weight
GEARBOX_ERROR = 0.2  # of the prior's deviation


def _limits(robot: Robot, name: str) -> tuple[float, float]:
    table, key = name.split(".")
    (limits,) = fields_of(type(getattr(robot, table)))[key].__metadata__
    return limits.ge, limits.le


def _factor(robot: Robot, name: str, sigma: float, model_error: float) -> Parameter:
    return Parameter(name, value_of(robot, name), sigma, *_limits(robot, name), True, model_error)


def _amount(robot: Robot, name: str, share: float, min_sigma: float) -> Parameter:
    """A value that may be zero. Its deviation is `share` of it, but at least `min_sigma`."""
    sigma = max(share * abs(start := value_of(robot, name)), min_sigma)
    return Parameter(name, start, sigma, *_limits(robot, name), model_error=GEARBOX_ERROR * sigma)


def servo_parameters(robot: Robot, delay_sigma_s: float) -> list[Parameter]:
    stall_nm, no_load_rad_s, step_s = robot.servo.stall_nm, robot.servo.no_load_rad_s, robot.trial.step_s
    room_s = (MAX_DELAY_STEPS - 1) * step_s - robot.control.bus_delay_s - robot.spread.delay_s
    delay = _amount(robot, "servo.delay_s", 0, delay_sigma_s)
    return [
        _factor(robot, "servo.stall_nm", 0.15, 0.06),
        _factor(robot, "servo.no_load_rad_s", 0.2, 0.02),
        _factor(robot, "servo.duty_per_rad", 0.4, 0.02),
        _amount(robot, "servo.rotor_inertia_kg_m2", 0.3, 1e-3 * stall_nm),
        _amount(robot, "servo.dry_friction_nm", 0.5, 0.01 * stall_nm),
        _amount(robot, "servo.viscous_friction_nm_s", 0.5, 0.04 * stall_nm / no_load_rad_s),
        *(_amount(robot, f"servo.{part}_friction", 0, 0.06) for part in ("motor", "load")),
        _amount(robot, "servo.squared_friction", 0, 0.2),
        _amount(robot, "servo.static_friction", 0, 0.08),
        delay._replace(high=max(delay.start, min(delay.high, room_s)), model_error=0.1 * delay_sigma_s),
    ]


def robot_parameters(robot: Robot) -> list[Parameter]:
    """All that a log depends on. A robot's bus and computer add to its servos' delay."""
    *servo, delay = servo_parameters(robot, 0.02)
    bus_s, creep = robot.control.bus_delay_s, robot.ground.creep_m_s_n
    torso, weight_n = robot.torso, robot.mass_kg * GRAVITY_M_S2
    softness = _factor(robot, "ground.cfm", 1.8, SOFTNESS_ERROR)
    centres = [
        _amount(robot, name, 0, 0.05 * size_m)._replace(
            low=-(reach_m := min(0.49 * size_m, 0.3)), high=reach_m
        )
        for name, size_m in (("torso.centre_x_m", torso.length_m), ("torso.centre_y_m", torso.width_m))
    ]
    return [
        *servo,
        # A log shows only the sum of the two delays, and the bus may be quicker than described.
        delay._replace(low=-bus_s, model_error=math.hypot(delay.model_error, bus_s / 2)),
        _factor(robot, "torso.mass_kg", 0.35, 0.04),
        *centres,
        _factor(robot, "ground.friction", 0.45, FRICTION_ERROR),
        softness._replace(low=max(softness.low, FIRMEST_FLOOR * min(softness.start, Ground().cfm))),
        # Rubber feet and carpet give before they slip. Without this, a fit takes that for a low friction.
        Parameter(
            CREEP,
            max(creep, FIRM_CREEP_M_S / weight_n),
            2.0,
            1e-7,
            max(creep, min(MAX_CREEP_M_S / weight_n, 1)),
            True,
            CREEP_ERROR,
        ),
        *(Parameter(name, value_of(robot, name), 0.04, 0.05, 2, True, 0.03, True) for name in STRENGTHS),
        # No robot file holds the rest. They are fitted so that they do not pass for something else.
        *(Parameter(name, 0, 0.012, -1, 1, model_error=0.005, faulty=True) for name in ZERO_ERRORS),
        Parameter(IMU_TURN, 0, 0.04, -1.2 * math.pi, 1.2 * math.pi, model_error=0.03, faulty=True),
        *(Parameter(f"world.gravity_m_s2[{axis}]", 0, 0.15, -1, 1) for axis in range(2)),
        Parameter(SENSOR_DELAY, robot.sensors.delay_s, 0.006, 0, (MAX_DELAY_STEPS - 1) * robot.trial.step_s),
    ]
