"""What a program's control flow shows without running it."""

from collections.abc import Iterator

from unconcealer.core.dataflow import Instruction
from unconcealer.core.subject import Subject
from unconcealer.core.symbols import Symbol

_LONGEST_HANDLER = 200  # instructions
_LONGEST_EMPTY_LOOP = 16  # instructions
_LONGEST_LOOP = 64  # bytes


def instruction_at(subject: Subject, address: int) -> Instruction | None:
    code = subject.program.loaded(address, 4)
    return subject.architecture.decode(code, address) if code else None


def instructions_of(subject: Subject, function: Symbol) -> Iterator[Instruction]:
    code = subject.program.loaded(function.address, function.size) or b""
    return subject.architecture.listing(code, function.address)


def ends_in_spin(subject: Subject, start: int, follows_calls: bool = True) -> bool:
    """Whether every path from an address ends in a loop that calls nothing and has no way out."""
    pending, seen = [start], set[int]()
    while pending:
        if (address := pending.pop()) in seen:
            continue
        seen.add(address)
        instruction = instruction_at(subject, address)
        if not instruction or len(seen) > _LONGEST_HANDLER:
            return False
        kind, target = instruction.kind, instruction.target
        if kind == "call" and follows_calls:
            if target is None or not ends_in_spin(subject, target, follows_calls=False):
                pending.append(instruction.end)
        elif kind in ("jump", "branch") and target is not None:
            if kind == "jump" and target < address and _calls_between(subject, target, address):
                return False
            pending += [target, instruction.end] if kind == "branch" else [target]
        elif kind == "other":
            pending.append(instruction.end)
        else:
            return False
    return True


def is_in_empty_loop(subject: Subject, pc: int) -> bool:
    """Whether the core goes round and round, and does nothing but perhaps sleep."""
    address = pc
    for _ in range(_LONGEST_EMPTY_LOOP):
        if not (instruction := instruction_at(subject, address)):
            return False
        if instruction.kind == "jump" and instruction.target is not None:
            address = instruction.target
        elif instruction.text.startswith(("wf", "nop", "c.nop")):
            address = instruction.end
        else:
            return False
    return True


def is_asleep(subject: Subject, pc: int) -> bool:
    """A core that waits for an interrupt has already moved past the instruction."""
    before = (instruction_at(subject, pc - size) for size in (2, 4))
    return any(found and found.end == pc and found.text.startswith("wf") for found in before)


def is_in_tight_loop(subject: Subject, pc: int) -> bool:
    address = pc
    while address < pc + _LONGEST_LOOP and (instruction := instruction_at(subject, address)):
        if instruction.kind not in ("other", "branch", "jump"):
            return False
        if instruction.target is not None and pc - _LONGEST_LOOP <= instruction.target <= pc:
            return not _calls_between(subject, instruction.target, address)
        address = instruction.end
    return False


def _calls_between(subject: Subject, start: int, end: int) -> bool:
    """False for a jump to another function."""
    if subject.program.symbols.at(start) != subject.program.symbols.at(end):
        return False
    while start < end and (instruction := instruction_at(subject, start)):
        if instruction.kind == "call":
            return True
        start = instruction.end
    return False
