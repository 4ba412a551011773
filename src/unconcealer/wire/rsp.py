"""GDB's remote serial protocol."""

import re
from typing import NamedTuple

INTERRUPT = b"\x03"
ACKNOWLEDGE = b"+"

_PACKET = re.compile(rb"\$([^#]*)#..", re.DOTALL)
_ESCAPE = re.compile(rb"}(.)", re.DOTALL)
_WATCH = re.compile(r"(?:^T..|;)[ra]?watch:([0-9a-f]+)")


def encode(payload: str) -> bytes:
    body = re.sub(rb"[$#}*]", lambda m: bytes([0x7D, m[0][0] ^ 0x20]), payload.encode("latin-1"))
    return b"$%s#%02x" % (body, sum(body) & 0xFF)


class Decoder:
    """Splits a byte stream into payloads. Sockets are reliable, so checksums are not checked."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[str]:
        self._pending += data
        payloads, end = [], 0
        for match in _PACKET.finditer(self._pending):
            body = _ESCAPE.sub(lambda m: bytes([m[1][0] ^ 0x20]), match[1])
            payloads.append(body.decode("latin-1"))
            end = match.end()
        self._pending = self._pending[end:]
        return payloads


def is_error(reply: str) -> bool:
    """Hex data has an even length, so it cannot be mistaken for `Enn`."""
    return not reply or (len(reply) == 3 and reply[0] == "E")


class StopReply(NamedTuple):
    signal: int
    watch_address: int | None = None


def parse_stop(reply: str) -> StopReply:
    watch = _WATCH.search(reply)
    return StopReply(int(reply[1:3], 16), int(watch[1], 16) if watch else None)


class Register(NamedTuple):
    number: int
    size: int


def included_features(description: str) -> list[str]:
    return re.findall(r'href="([^"]+)"', description)


def parse_registers(description: str) -> dict[str, Register]:
    """The registers of a target description whose includes have been joined, by lower-case name."""
    registers, number = {}, 0
    for tag in re.findall(r"<reg\s[^>]+>", description):
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        number = int(attributes.get("regnum", number))
        registers[attributes["name"].lower()] = Register(number, int(attributes["bitsize"]) // 8)
        number += 1
    return registers
