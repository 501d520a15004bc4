"""Twelve ideal servos that answer at once, which is the best case for a driver that waits by spinning."""

import contextlib
import multiprocessing
import os
import random
import tty
from collections.abc import Iterator, Sequence

from quadbot.model.anatomy import JOINTS, SERVO_IDS
from quadbot.robot import control_table as table
from quadbot.robot.bus.group_transfer import STATE_BYTES, STATE_START
from quadbot.robot.bus.protocol import Instruction, Parser, encode_fast_status, encode_status
from quadbot.robot.sensor_frame import ACCEL_G_PER_COUNT, SAMPLE_HZ, SEQUENCE_MASK, TIME_MASK, Frame

MIDDLE = 2048
SAMPLES_PER_WRITE = SAMPLE_HZ / 50


@contextlib.contextmanager
def responder(*, sensors: bool) -> Iterator[tuple[str, str]]:
    """The paths of a servo port and of a sensor port, on which each goal write brings 20 ms of samples."""
    (servo_master, servo), (sensor_master, sensor) = os.openpty(), os.openpty()
    for descriptor in (servo, sensor):
        tty.setraw(descriptor)
    child = multiprocessing.get_context("fork").Process(
        target=_serve, args=(servo_master, sensor_master if sensors else None), daemon=True
    )
    child.start()
    try:
        yield os.ttyname(servo), os.ttyname(sensor)
    finally:
        child.kill()
        child.join()
        for descriptor in (servo_master, servo, sensor_master, sensor):
            os.close(descriptor)


def _serve(servo: int, sensor: int | None) -> None:
    parser, noise, replies = Parser(), random.Random(0), _replies([MIDDLE] * JOINTS)
    samples = writes = 0
    while True:
        for packet in parser.feed(os.read(servo, 4096)):
            if packet.instruction != Instruction.SYNC_WRITE:
                os.write(servo, replies[packet.instruction])
                continue
            entries = packet.parameters[4:]
            replies = _replies(
                [table.GOAL_POSITION.decode(entries[5 * n + 1 : 5 * n + 5]) for n in range(JOINTS)]
            )
            writes += 1
            while sensor is not None and samples < writes * SAMPLES_PER_WRITE:
                samples += 1
                frame = Frame(
                    sequence=samples & SEQUENCE_MASK,
                    time_us=round(samples / SAMPLE_HZ * 1e6) & TIME_MASK,
                    gyro_x=noise.randint(-9, 9),
                    accel_x=noise.randint(-9, 9),
                    accel_z=round(1 / ACCEL_G_PER_COUNT) + samples % 7,
                )
                os.write(sensor, frame.encode())


def _replies(positions: Sequence[int]) -> dict[int, bytes]:
    states = []
    for servo_id, position in zip(SERVO_IDS, positions, strict=True):
        state = bytearray(STATE_BYTES)
        for item, value in (
            (table.PRESENT_PWM, 100),
            (table.PRESENT_VELOCITY, servo_id + position % 17),  # more would read as an overload
            (table.PRESENT_POSITION, position),
            (table.PRESENT_INPUT_VOLTAGE, 99),
            (table.PRESENT_TEMPERATURE, 35),
        ):
            start = item.address - STATE_START
            state[start : start + item.size] = item.encode(value)
        states.append((servo_id, 0, bytes(state)))
    return {
        Instruction.FAST_SYNC_READ: encode_fast_status(states, [STATE_BYTES] * JOINTS),
        Instruction.SYNC_READ: b"".join(encode_status(*state) for state in states),
    }
