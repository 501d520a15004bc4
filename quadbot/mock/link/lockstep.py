"""Lockstep: a virtual clock that advances the robot only while the host waits on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from quadbot.mock.link.ports import Ports
from quadbot.mock.link.pseudo_terminal import PseudoTerminal
from quadbot.mock.machine import Machine
from quadbot.model.errors import HardwareError, QuadbotError
from quadbot.robot.host_watchdog import TIMEOUT_S, IsRunning
from quadbot.robot.host_watchdog.torque_off_on_silence import REPEAT_S, REPEATS
from quadbot.robot.port import Port


class HostKilled(QuadbotError):
    """The `kill-host` fault. Nothing that the host sends as it unwinds reaches the servos."""

    exit_code = HardwareError.exit_code


class LockstepClock:
    """A `quadbot.robot.clock.Clock`. Host code takes no time, so a run is the same on any machine."""

    def __init__(self, machine: Machine, ports: Ports) -> None:
        self._machine, self._ports = machine, ports
        self._now_s = 0.0
        self._watchdog: tuple[bytes, int, float] | None = None  # its packets, their baud rate, its start
        machine.power_on(self._now_s)

    def now(self) -> float:
        return self._now_s

    def sleep_until(self, deadline_s: float) -> None:
        self._ports.receive(self._now_s)
        self._suffer_host_faults()
        self._pause(deadline_s)
        self._suffer_host_faults()  # one that came in its sleep keeps the host from sending on waking

    def wait_readable(self, descriptor: int, deadline_s: float) -> bool:
        machine, ports = self._machine, self._ports
        ports.receive(self._now_s)
        self._suffer_host_faults()
        is_servo_port = os.fstat(descriptor).st_rdev == ports.servo.device
        terminal, waiting = (
            (ports.servo, machine.wire.replies) if is_servo_port else (ports.sensor, machine.sensors.frames)
        )
        if terminal.unread:
            return True
        while not (waiting and waiting[0][0] <= machine.next_event_s) and machine.next_event_s <= deadline_s:
            machine.advance(machine.next_event_s)
        arrives = bool(waiting) and waiting[0][0] <= deadline_s
        self._move_to(waiting[0][0] if arrives else deadline_s)
        return arrives

    def drain(self) -> None:
        """Advance until the host's last requests have reached the servos."""
        self._ports.receive(self._now_s)
        if requests := self._machine.wire.requests:
            self._move_to(requests[-1][0])

    @contextmanager
    def host_watchdog(self, port: Port, packets: bytes) -> Iterator[IsRunning]:
        """Stands in for `quadbot.robot.host_watchdog`'s process, which cannot follow virtual time."""
        self._watchdog = packets, port.baud, self._now_s
        try:
            yield lambda: self._watchdog is not None
        finally:
            self._ports.receive(self._now_s)
            self._watchdog, self._ports.host_alive = None, True

    def _suffer_host_faults(self) -> None:
        while self._machine.host_faults:
            fault = self._machine.host_faults.pop(0)
            if fault.kind == "freeze-host":
                self._pause(self._now_s + fault.seconds)
            elif self._ports.host_alive:
                self._ports.host_alive = False
                self._fire_watchdog()
                raise HostKilled(f"The mock's fault {fault.spec} killed the host.")

    def _pause(self, until_s: float) -> None:
        sent_s = self._ports.host_sent_s
        if self._watchdog and self._watchdog[2] <= sent_s < until_s - TIMEOUT_S:
            self._move_to(sent_s + TIMEOUT_S)
            self._fire_watchdog()
        self._move_to(until_s)

    def _fire_watchdog(self) -> None:
        if self._watchdog:
            (packets, baud, _), self._watchdog = self._watchdog, None
            for _ in range(REPEATS):
                self._machine.wire.send(packets, baud, self._now_s)
                self._move_to(self._now_s + REPEAT_S)

    def _move_to(self, time_s: float) -> None:
        self._now_s = max(self._now_s, time_s)
        self._machine.advance(self._now_s)
        self._ports.deliver(self._now_s, PseudoTerminal.send_and_wait)
