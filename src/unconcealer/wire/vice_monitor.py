"""VICE's binary monitor protocol, and the few things that only its text monitor prints."""

import re
import struct
from enum import IntEnum
from typing import NamedTuple

EVENT_ID = 0xFFFFFFFF
PROMPT = re.compile(rb"\((?:C|\d+):\$[0-9a-f]{4}\) $")

_REQUEST = struct.Struct("<BBIIB")
_RESPONSE = struct.Struct("<BBIBBI")
_START, _API_VERSION = 2, 2


class Command(IntEnum):
    MEMORY_GET = 0x01
    MEMORY_SET = 0x02
    CHECKPOINT_SET = 0x12
    CHECKPOINT_DELETE = 0x13
    CONDITION_SET = 0x22
    REGISTERS_GET = 0x31
    DUMP = 0x41
    UNDUMP = 0x42
    ADVANCE = 0x71
    PING = 0x81
    INFO = 0x85
    RESUME = 0xAA
    RESET = 0xCC


class Event(IntEnum):
    CHECKPOINT = 0x11
    REGISTERS = 0x31
    JAM = 0x61
    STOPPED = 0x62
    RESUMED = 0x63


class Response(NamedTuple):
    kind: int
    error: int
    request_id: int
    body: bytes


def encode(request_id: int, command: Command, body: bytes = b"") -> bytes:
    return _REQUEST.pack(_START, _API_VERSION, len(body), request_id, command) + body


def counted(text: bytes) -> bytes:
    return bytes([len(text)]) + text


class Decoder:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Response]:
        self._pending += data
        responses = []
        while len(self._pending) >= _RESPONSE.size:
            _, _, length, kind, error, request_id = _RESPONSE.unpack_from(self._pending)
            end = _RESPONSE.size + length
            if len(self._pending) < end:
                break
            body = bytes(self._pending[_RESPONSE.size : end])
            responses.append(Response(kind, error, request_id, body))
            del self._pending[:end]
        return responses


_REGISTER_NAMES = {3: "pc", 0: "a", 1: "x", 2: "y", 4: "sp", 5: "p"}


def parse_registers(body: bytes) -> dict[str, int]:
    values = {number: value for _, number, value in struct.iter_unpack("<BBH", body[2:])}
    return {name: values[number] for number, name in _REGISTER_NAMES.items()}


class HistoryEntry(NamedTuple):
    """An executed instruction. Its clock is late if the VIC-II held up its fetch."""

    clock: int
    registers: dict[str, int]
    code: bytes


_HISTORY_LINE = re.compile(
    r"^\.C:([0-9a-f]{4})  ((?:[0-9A-F]{2} )+).*?"
    r"A:(\w\w) X:(\w\w) Y:(\w\w) SP:(\w\w) (\S{8}) +(\d+)",
    re.MULTILINE,
)


def parse_history(text: str) -> list[HistoryEntry]:
    entries = []
    for pc, code, a, x, y, sp, flags, clock in _HISTORY_LINE.findall(text):
        registers = {
            "pc": int(pc, 16),
            "a": int(a, 16),
            "x": int(x, 16),
            "y": int(y, 16),
            "sp": int(sp, 16),
            "p": sum(0x80 >> bit for bit, letter in enumerate(flags) if letter != "."),
        }
        entries.append(HistoryEntry(int(clock), registers, bytes.fromhex(code)))
    return entries
