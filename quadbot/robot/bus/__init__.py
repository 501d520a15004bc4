"""The Dynamixel bus.

`Bus` reads and writes single registers, with retries, for everything outside the control loop. The loop uses
`servos.Servos`, which works in SI units.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from quadbot.model.errors import HardwareError
from quadbot.robot import control_table as table
from quadbot.robot.bus.protocol import (
    ALERT,
    BITS_PER_BYTE,
    STATUS_OVERHEAD_BYTES,
    Instruction,
    Parser,
    encode,
    encode_sync_read,
    encode_sync_write,
)
from quadbot.robot.control_table import Item
from quadbot.robot.port import Port
from quadbot.robot.wiring import TABLE_WIRING, Wiring

MAX_TRIES = 5
REPLY_TIMEOUT_S = 0.04  # over twice a USB adapter's default latency timer of 16 ms
LONGEST_RETURN_DELAY_S = 254 * table.RETURN_DELAY_UNIT_S
TORQUE_OFF_TIMEOUT_S = 1.0


class Identity(NamedTuple):
    model_number: int
    firmware: int


class Bus:
    """Every reply is checked for CRC, sender, length and error number, and every write is read back.

    It talks to the servos of `wiring`, or only to those of them that are in `ids`. A read gives up on all
    of them if none has answered for `patience_s`.
    """

    def __init__(
        self,
        port: Port,
        wiring: Wiring = TABLE_WIRING,
        ids: Sequence[int] | None = None,
        patience_s: float = math.inf,
    ) -> None:
        self.port, self.wiring, self.ids = port, wiring, wiring.ids if ids is None else tuple(ids)
        self._patience_s = patience_s

    def ping(self, servo_id: int, tries: int = MAX_TRIES) -> Identity | None:
        size = table.MODEL_NUMBER.size
        for _ in range(tries):
            if data := self.request(encode(servo_id, Instruction.PING), [servo_id], size + 1).get(servo_id):
                return Identity(table.MODEL_NUMBER.decode(data[:size]), data[size])
        return None

    def identify(self) -> dict[int, Identity]:
        """The servos that answer a ping, by ID."""
        return {servo_id: identity for servo_id in self.ids if (identity := self.ping(servo_id))}

    def read(self, item: Item) -> list[int]:
        """Read one register of every servo, in the order of `ids`."""
        values = self.read_reachable(item, self.ids)
        for servo_id in self.ids:
            if servo_id not in values:
                raise HardwareError(
                    f"The {self.wiring.name(servo_id)} does not answer a read of {item.name}. "
                    "Check its cable, and switch the power off and on."
                )
        return [values[servo_id] for servo_id in self.ids]

    def read_reachable(self, item: Item, ids: Sequence[int], tries: int = MAX_TRIES) -> dict[int, int]:
        """Read one register of each servo that answers, by ID."""
        values: dict[int, int] = {}
        timeouts: Counter[int] = Counter()
        waiting, give_up_s = list(ids), self.port.clock.now() + self._patience_s
        while waiting and (values or self.port.clock.now() < give_up_s):
            replies = self.request(encode_sync_read(item.address, item.size, waiting), waiting, item.size)
            values |= {servo_id: item.decode(data) for servo_id, data in replies.items()}
            if waiting := [servo_id for servo_id in waiting if servo_id not in values]:
                # Each servo waits for the reply before its own, so ask the silent one last.
                silent = waiting.pop(0)
                timeouts[silent] += 1
                if timeouts[silent] < tries:
                    waiting.append(silent)
        if timeouts:
            # A reply does not name its register. Wait, or a late one could pass for the next read's.
            self.port.clock.sleep_until(self.port.clock.now() + REPLY_TIMEOUT_S)
        return values

    def send(self, item: Item, values: int | Sequence[int]) -> None:
        """Write one register of every servo, unchecked: Sync Write has no reply."""
        self.port.write(self.write_packet(item, values))

    def write_packet(self, item: Item, values: int | Sequence[int]) -> bytes:
        data = [item.encode(value) for value in self.for_each(values)]
        return encode_sync_write(item.address, self.ids, data)

    def write(self, item: Item, values: int | Sequence[int]) -> None:
        """Write one register of every servo, and read it back."""
        wanted = self.for_each(values)
        for _ in range(MAX_TRIES):
            self.send(item, wanted)
            if (found := self.read(item)) == wanted:
                return
        servo_id, asked, kept = next(
            row for row in zip(self.ids, wanted, found, strict=True) if row[1] != row[2]
        )
        raise HardwareError(
            f"The {self.wiring.name(servo_id)} keeps {item.name} at {kept} after {asked} was written. "
            "Switch the power off and on, then run `quadbot doctor`."
        )

    def torque_off(self) -> list[int]:
        """Switch every servo's torque off. Returns the IDs of those that did not confirm it."""
        item, unconfirmed = table.TORQUE_ENABLE, list(self.ids)
        deadline_s = self.port.clock.now() + TORQUE_OFF_TIMEOUT_S
        while unconfirmed:
            self.send(item, 0)
            if self.port.clock.now() > deadline_s:
                break
            request = encode_sync_read(item.address, item.size, unconfirmed)
            replies = self.request(request, unconfirmed, item.size)
            unconfirmed = [servo_id for servo_id in unconfirmed if replies.get(servo_id) != item.encode(0)]
            unconfirmed = unconfirmed[1:] + unconfirmed[:1]
        return sorted(unconfirmed)

    def for_each(self, values: int | Sequence[int]) -> list[int]:
        """One value for each servo: a single number is repeated."""
        return [values] * len(self.ids) if isinstance(values, int) else [int(value) for value in values]

    def request(self, request: bytes, ids: Sequence[int], size: int) -> dict[int, bytes]:
        """Send a request, and return the data of each good reply that comes in time, by ID."""
        port, parser = self.port, Parser()
        wire_s = (len(request) + len(ids) * (STATUS_OVERHEAD_BYTES + size)) * BITS_PER_BYTE / port.baud
        port.read()
        port.write(request)
        deadline_s = port.clock.now() + wire_s + len(ids) * LONGEST_RETURN_DELAY_S + REPLY_TIMEOUT_S
        replies: dict[int, bytes] = {}
        while len(replies) < len(ids) and (data := port.read_before(deadline_s)):
            for servo_id, instruction, parameters, intact in parser.feed(data):
                is_reply = intact and instruction == Instruction.STATUS and servo_id in ids
                if is_reply and len(parameters) == 1 + size and not parameters[0] & ~ALERT:
                    replies[servo_id] = parameters[1:]
            if port.clock.now() > deadline_s:  # endless noise must not outlast the deadline
                break
        return replies
