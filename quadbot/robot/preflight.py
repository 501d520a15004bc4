"""The checks that `deploy` and `doctor` both make before anything moves."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from msgspec.structs import replace

from quadbot.model.anatomy import LEG_NAMES
from quadbot.model.errors import HardwareError
from quadbot.model.gait.contract import Contract
from quadbot.model.robot import Robot
from quadbot.robot.bus import REPLY_TIMEOUT_S, Bus, recovery
from quadbot.robot.bus import checks as servo_checks
from quadbot.robot.bus.checks import Check
from quadbot.robot.bus.servo_startup import write_eeprom
from quadbot.robot.bus.servos import Servos
from quadbot.robot.calibration import Calibration
from quadbot.robot.guards.body import tilt_rad
from quadbot.robot.guards.servo_health import HEAT_MARGIN_C
from quadbot.robot.port import Port
from quadbot.robot.rig import Rig
from quadbot.robot.rising import Route
from quadbot.robot.rising.of_gait import rising_refusal
from quadbot.robot.sensors import STALE_S, SensorBoard
from quadbot.robot.wiring import Wiring

MAX_START_TILT_RAD = 0.35
COOL_MARGIN_C = 5  # a run starts only this far below the heat guard's threshold
LISTEN_S = 1.5  # with the pings before it, longer than the sensor board takes to start
POSE_READS = 10
NO_CALIBRATION = "The robot has no calibration. Run `quadbot calibrate`, or give --calibration."

RoutePlanner = Callable[[Robot, Sequence[float], Sequence[float]], Route]  # from angles, and roll and pitch


def gait_refusal(contract: Contract, calibration: Calibration | None, *, walks: bool = True) -> str | None:
    """Why this gait must not run on this robot. Its results in simulation count only if it `walks`."""
    robot = contract.robot
    limited = replace(contract, robot=calibration.limited(robot)) if calibration else contract
    if (walks or not robot.servo.drivable) and (refusal := limited.refusal()):
        return refusal
    if refusal := rising_refusal(contract):
        return refusal
    if calibration and (mismatch := calibration.mismatch(robot) or calibration.too_strict(robot)):
        return (
            f"{mismatch}. Evolve one from this robot's file. "
            "If the robot has changed, run `quadbot calibrate --robot FILE`."
        )
    return None


class Preflight:
    """Opens a robot's ports and checks it. If no check failed, `bus`, `servos` and `sensors` are ready.

    `robot` has the calibration's wiring, and the stricter of its limits and the given robot's. Nothing is
    written to a servo unless `repairs` is set.
    """

    servos: Servos
    sensors: SensorBoard
    route: Route
    """The way up from the pose in which the robot was found, if `plan_route` was given."""
    shutdown_c: list[int]
    """The temperature at which each servo switches its own torque off."""

    def __init__(
        self, rig: Rig, robot: Robot, *, repairs: bool = False, plan_route: RoutePlanner | None = None
    ) -> None:
        self.rig, self._repairs, self._plan_route = rig, repairs, plan_route
        self.robot = rig.calibration.limited(rig.calibration.wired(robot)) if rig.calibration else robot
        self._differences = rig.calibration.differences(robot) if rig.calibration else []
        self._swapped = False
        self.bus: Bus | None = None
        """The servos that answered and are of a known model, so that their registers are known too."""
        supplies = [robot.power, *([rig.calibration.robot.power] if rig.calibration else [])]
        self.voltage_range_v = max(power.min_v for power in supplies), min(power.max_v for power in supplies)
        self._ports = contextlib.ExitStack()
        self._open: dict[str, Port] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ports.close()

    def checks(self) -> Iterator[Check]:
        """Run the checks in order, skipping those that depend on one that failed."""
        failed = False
        for check in self._check_devices():
            failed |= check.status == "failed"
            yield check
        if self._plan_route and self.rig.calibration and not failed:
            yield self._check_way_up(self._plan_route)

    def _check_way_up(self, plan_route: RoutePlanner) -> Check:
        try:
            if not any(self.servos.read() for _ in range(POSE_READS)):  # it may have moved since the last one
                raise HardwareError("The servos stopped answering. Check the power and the cables.")
            angles_rad, tilt = self.servos.state.angle_rad, self.sensors.roll_pitch_yaw_rad[:2]
            self.route = plan_route(self.robot, angles_rad, tilt)
        except HardwareError as error:
            return Check("rise", "failed", str(error))
        if self.route.from_rest:
            return Check("rise", "ok", "It lies in its rest pose.")
        return Check("rise", "ok", "It is not in its rest pose, and will sort its legs as it gets up.")

    def _check_devices(self) -> Iterator[Check]:
        rig, ports = self.rig, self._open
        if self._differences and not ports:
            advice = "It may stumble or stall: evolve one from this robot's file."
            yield Check("limits", "warning", " ".join([*self._differences, advice]))
        # Both open first: that resets the sensor board, which then starts while the servos are checked.
        for role, open_port in (("servo", rig.open_servo_port), ("sensor", rig.open_sensor_port)):
            try:
                if role not in ports:  # it stays open when the checks are repeated
                    ports[role] = self._ports.enter_context(open_port())
                    yield servo_checks.check_latency(role, ports[role].path)
            except HardwareError as error:
                yield Check(f"{role} port", "failed", str(error))
        for role, name, check_device in (
            ("servo", "servos", self._check_servos),
            ("sensor", "sensors", self._check_sensors),
        ):
            try:
                yield from check_device(ports[role]) if role in ports and not self._swapped else ()
            except HardwareError as error:
                yield Check(name, "failed", str(error))

    def _check_servos(self, port: Port) -> Iterator[Check]:
        model, calibration, wiring = self.robot.servo.model, self.rig.calibration, Wiring.of(self.robot)
        found = Bus(port, wiring).identify()
        self.bus = bus = Bus(port, wiring, servo_checks.supported_ids(found))
        if not found:
            port.clock.sleep_until(port.clock.now() + REPLY_TIMEOUT_S)
            self._swapped = port.sends_by_itself(LISTEN_S)
        if self._swapped:
            raise HardwareError(
                f"The servo port {port.path} sends data by itself, as the sensor board does and no servo "
                "would. The two ports seem swapped: exchange them, or run `quadbot setup`."
            )
        yield (identities := servo_checks.check_identities(bus, found, model))
        if not bus.ids:
            return
        repairs = self._repairs and identities.status != "failed"
        if silenced := recovery.silenced_ids(bus):
            if repairs:
                recovery.restore_replies(bus)
            yield servo_checks.check_replies(bus, silenced, repairs)
            if not repairs:
                return
        settings = servo_checks.check_settings(bus, model) if identities.status != "failed" else None
        yield from self._check_health(bus, repairs)
        if settings is None:
            return
        yield servo_checks.check_torque(bus, "warning" if repairs else "failed")
        yield settings
        oldest_firmware = min(identity.firmware for identity in found.values())
        transfer = servo_checks.choose_transfer(bus, model, oldest_firmware)
        yield (timing := servo_checks.check_cycle(bus, transfer, self.robot))
        if calibration and timing.status != "failed":
            self.servos = Servos(transfer, calibration, self.robot, oldest_firmware)
        if calibration and settings.status == "ok":
            yield servo_checks.check_pose(bus, calibration, self.robot)

    def _check_health(self, bus: Bus, repairs: bool) -> Iterator[Check]:
        model = self.robot.servo.model
        self.shutdown_c = recovery.temperature_limits_c(bus, model)
        cool_c = [limit_c - HEAT_MARGIN_C - COOL_MARGIN_C for limit_c in self.shutdown_c]
        past = recovery.faults_past(bus, *self.voltage_range_v, cool_c)
        yield (faults := servo_checks.check_faults(bus, past))
        if repairs and faults.status == "warning":
            write_eeprom(bus, recovery.factory_limits(model))  # or a stored limit would latch it again
            recovery.reboot(bus, past)
            yield servo_checks.check_faults(bus)
        yield servo_checks.check_voltage(bus, *self.voltage_range_v)
        yield servo_checks.check_heat(bus, model, self.shutdown_c, cool_c)

    def _check_sensors(self, port: Port) -> Iterator[Check]:
        calibration, has_switches = self.rig.calibration, self.robot.sensors.foot_switches
        switches = calibration.foot_switches if calibration and has_switches else ()
        mounting = (calibration.imu_to_torso, switches) if calibration else ()
        self.sensors = sensors = SensorBoard(port, *mounting)
        sensors.wait_for_frames()
        # Frames overflow the port's buffer while the servos are checked. That gap is no fault of the board.
        port.clock.sleep_until(port.clock.now() + STALE_S)
        sensors.poll()
        lost_before = sensors.lost_frames
        sensors.measure_still()
        if lost := sensors.lost_frames - lost_before:
            yield Check("sensors", "warning", f"{lost} frames were lost. Check the board's USB cable.")
        else:
            yield Check(
                "sensors", "ok", f"Frames arrive, from an IMU of identity 0x{sensors.imu_identity:02X}."
            )
        if calibration:
            tilt = tilt_rad(*sensors.roll_pitch_yaw_rad[:2])
            feet = (
                ", ".join(leg for leg, down in zip(LEG_NAMES, sensors.touch, strict=True) if down) or "none"
            )
            found = f"The body reads {math.degrees(tilt):.1f} degrees from level."
            if tilt <= MAX_START_TILT_RAD:
                yield Check("level", "ok", f"{found} Feet down: {feet}." if has_switches else found)
            else:
                advice = (
                    "Put the robot on its feet. If it is level, its IMU has moved: run `quadbot calibrate`."
                )
                yield Check("level", "failed", f"{found} {advice}")
