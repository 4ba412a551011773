"""What a fault was, from the registers and the words that its handler printed."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from unconcealer.arch.cortex_m import faults
from unconcealer.arch.cortex_m.exceptions import CORE_REGISTERS
from unconcealer.core.architecture import FaultState
from unconcealer.core.target import Registers

_OTHERS = (
    *("msp", "psp", "control", "primask", "basepri", "faultmask", "exc_return", "vtor"),
    *("cfsr", "hfsr", "dfsr", "mmfar", "bfar", "sfsr", "sfar", "mmfsr", "bfsr", "ufsr"),
)
_ALIASES = {
    "r13": "sp",
    "r14": "lr",
    "r15": "pc",
    "sb": "r9",
    "sl": "r10",
    "ip": "r12",
    "psr": "xpsr",
}
_ALIASES |= {"cpsr": "xpsr", "mmar": "mmfar", "mfsr": "mmfsr", "mmsr": "mmfsr"}
SPELLINGS = {name: name for name in (*CORE_REGISTERS, *_OTHERS)} | _ALIASES
_PARTS_OF_CFSR = {"mmfsr": 0, "bfsr": 8, "ufsr": 16}

# Some handlers put the status into words, and print no register for it. A line is one bit of CFSR.
_PHRASES = (
    (r"imprecise", 10),
    (r"\bprecise (data|bus)", 9),
    (r"instruction bus error|bus fault .*instruction access", 8),
    (r"instruction access violation", 0),
    (r"data access violation", 1),
    (r"undefined instruction", 16),
    (r"illegal use of the epsr|invalid state", 17),
    (r"(illegal load of|bad value in the) exc_return", 18),
    (r"coprocessor instruction", 19),
    (r"stack overflow \(context", 20),
    (r"unaligned (memory )?access", 24),
    (r"divi(de|sion) by zero", 25),
)
_STACKING = {"memory_protection_fault": (4, 3), "bus_fault": (12, 11)}  # in, and out
_BITS_OF_CLASS: dict[str | None, int] = {
    "memory_protection_fault": 0xFF,
    "bus_fault": 0xFF00,
    "usage_fault": 0xFFFF0000,
}
_CLASSES = (
    (r"fatal error \d+: stack overflow|stack\(\w+\) was overflow", "stack_overflow"),
    (r"mpu fault|mem(ory)?.?manage(ment)?.?fault", "memory_protection_fault"),
    (r"bus.?fault", "bus_fault"),
    (r"secure.?fault", "secure_fault"),
    (r"usage.?fault", "usage_fault"),
    (r"hard.?fault", "hardfault"),
)
_VECTOR_FAILED = r"vector (table read|fetch)"
_ADDRESSED = {"bfar": (9, 15), "mmfar": (1, 7)}  # the fault's bit, and the one that vouches


def with_whole_status(printed: Registers) -> dict[str, int]:
    """CFSR is three registers in one, which some print apart."""
    if "cfsr" in printed or not _PARTS_OF_CFSR.keys() <= printed.keys():
        return dict(printed)
    return {**printed, "cfsr": _status_of_parts(printed)}


def reported_fault(
    registers: Registers, system: Registers, lines: Sequence[str]
) -> FaultState | None:
    """`registers` are the faulting code's. None if nothing speaks of a fault."""
    text = "\n".join(lines)
    named = next((kind for pattern, kind in _CLASSES if re.search(pattern, text)), None)
    cfsr = system.get("cfsr")
    if cfsr is None:
        cfsr = _status_of_parts(system) or _status_in_words(lines, system, named)
    hfsr = system.get("hfsr", 2 if re.search(_VECTOR_FAILED, text) else 0)
    if not (cfsr or hfsr or named or system.get("sfsr")):
        return None
    status = {**system, "cfsr": cfsr, "hfsr": hfsr}
    kind, decoded = faults.decode_status(status)
    if named and (kind == "hardfault" or named == "stack_overflow"):
        kind = named
    try:
        address = faults.fault_address(status)
    except KeyError:
        address = None
    raw = {n: system[n] for n in (*faults.STATUS_REGISTERS, *_PARTS_OF_CFSR) if n in system}
    is_lost = bool(cfsr & faults.STACKING_FAILED)
    return FaultState(kind, registers, address, raw, decoded, False, is_lost)


def _status_of_parts(system: Registers) -> int:
    status = 0
    for name, shift in _PARTS_OF_CFSR.items():
        part = system.get(name, 0)
        is_in_place = part >> (16 if name == "ufsr" else 8)  # masked, but not shifted down
        status |= part if is_in_place else part << shift
    return status


def _status_in_words(lines: Sequence[str], system: Registers, named: str | None) -> int:
    """The program's own messages may use the same words, so only those of the named fault count."""
    status = 0
    for line in dropwhile(lambda line: not re.search(r"(?<!\bde)fault(?![a-z])", line), lines):
        status |= next((1 << bit for words, bit in _PHRASES if re.search(words, line)), 0)
        if (failed := re.search(r"\b(un)?stacking error", line)) and named in _STACKING:
            status |= 1 << _STACKING[named][bool(failed[1])]
    status &= _BITS_OF_CLASS.get(named, status)
    for name, (bit, valid) in _ADDRESSED.items():
        status |= (name in system and status >> bit & 1) << valid
    return status
