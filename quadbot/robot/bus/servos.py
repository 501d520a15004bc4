"""The twelve servos as the control loop sees them: readings in SI units, and goals in radians.

Registers and encoder counts end here. The loop, the guards and the log know nothing of them.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from operator import mul

from quadbot.model.anatomy import JOINTS, RAD_PER_COUNT
from quadbot.model.robot import Robot
from quadbot.model.servos import PWM_FULL_SCALE
from quadbot.robot import control_table as table
from quadbot.robot.bus import Bus, servo_startup
from quadbot.robot.bus.group_transfer import READ_TIMEOUT_PERIODS, GroupTransfer
from quadbot.robot.bus.joint_map import JointMap
from quadbot.robot.calibration import Calibration
from quadbot.robot.guards.debounce import DEBOUNCE_S
from quadbot.robot.host_watchdog import HostWatchdog, IsRunning
from quadbot.robot.tick import PerJoint, ServoState
from quadbot.robot.wiring import Wiring

# Dividing by this gives exactly 10.1 for 101 counts, so a reading at a voltage limit is not beyond it.
_COUNTS_PER_VOLT = round(1 / table.VOLTAGE_UNIT_V)


class Servos:
    """`state` is the last good reading, and `goal_rad` the last goals sent (NaN before torque is on)."""

    def __init__(
        self, transfer: GroupTransfer, calibration: Calibration, robot: Robot, oldest_firmware: int
    ) -> None:
        """`transfer` must have made one good read."""
        self.wiring = Wiring.of(robot)
        # As patient as the loop: retries must not carry a robot with a loose cable through its start.
        self._transfer, self._bus = transfer, Bus(transfer.port, self.wiring, patience_s=DEBOUNCE_S)
        self._joints = JointMap(calibration, robot)
        self._robot, self._oldest_firmware = robot, oldest_firmware
        self._timeout_s = READ_TIMEOUT_PERIODS * robot.control.period_s
        self._load_per_volt = 1 / robot.servo.rated_v
        back_emf_per_count = table.VELOCITY_UNIT_RAD_S / robot.servo.no_load_rad_s
        self._back_emf_per_count = [sign * back_emf_per_count for sign in calibration.directions]
        self._duty_per_count = [sign / PWM_FULL_SCALE for sign in calibration.directions]
        self.state = self._decode()
        self.goal_rad: PerJoint = (math.nan,) * JOINTS

    def configure(self) -> None:
        """Write and verify every setting that the simulation assumed."""
        servo_startup.configure(self._bus, self._robot, self._joints, self._oldest_firmware)

    def torque_on(self) -> None:
        """Hold the present pose, with the Bus Watchdog armed."""
        self.goal_rad = tuple(servo_startup.torque_on(self._bus, self._robot, self._joints))

    def guarded_by(self, host_watchdog: HostWatchdog) -> AbstractContextManager[IsRunning]:
        """Within this block, torque goes off if the host dies or freezes."""
        return host_watchdog(self._bus.port, servo_startup.release_packets(self._bus))

    def rearm_watchdog(self) -> None:
        """Make servos that the watchdog has frozen follow their goals again."""
        servo_startup.arm_watchdog(self._bus)

    def read(self) -> bool:
        """Update `state`. Returns False, and leaves it as it was, if no good reply came in time."""
        if good := self._transfer.read(self._timeout_s):
            self.state = self._decode()
        return good

    def missed_joint(self) -> int | None:
        """After a failed read, the first joint with a bad or absent reply. None if nothing came at all."""
        return self._transfer.first_bad_joint() if self._transfer.failed_reply else None

    def write(self, wanted_rad: Sequence[float]) -> None:
        """Send these goals, clamped to the speed limit and the joint limits."""
        self.goal_rad = tuple(self._joints.limited(wanted_rad, self.goal_rad))
        self._transfer.write(self._joints.counts(self.goal_rad))

    def _decode(self) -> ServoState:
        transfer = self._transfer
        pwms, velocities, positions, voltages, temperatures = transfer.registers()
        duty = tuple(map(mul, pwms, self._duty_per_count))
        voltage_v = tuple([count / _COUNTS_PER_VOLT for count in voltages])
        return ServoState(
            angle_rad=tuple(self._joints.angles(positions)),
            encoder_rad=tuple([count * RAD_PER_COUNT for count in positions]),
            load=self._loads(duty, voltage_v, velocities),
            duty=duty,
            voltage_v=voltage_v,
            temperature_c=temperatures,
            alert_joint=transfer.alert_joint(),
        )

    def _loads(self, duty: PerJoint, voltage_v: PerJoint, velocities: Sequence[int]) -> PerJoint:
        """Each motor's torque by its torque-speed line, as in the simulation.

        Present Load is not used: the manual does not say whether an XL430 gives its torque or its duty there.
        """
        if not any(duty):  # torque is off, so a joint that is moved draws no current
            return (0.0,) * JOINTS
        per_volt = self._load_per_volt
        drives, back_emfs = map(mul, duty, voltage_v), map(mul, velocities, self._back_emf_per_count)
        return tuple([volts * per_volt - emf for volts, emf in zip(drives, back_emfs, strict=True)])
