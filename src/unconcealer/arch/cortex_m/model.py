"""A Cortex-M, as the search for a cause sees it."""

import re
from collections.abc import Iterator, Sequence

from unconcealer.arch.alternatives import Alternative
from unconcealer.arch.cortex_m import alternatives, alu, configuration, lines, scs, thumb, vfp
from unconcealer.arch.cortex_m.exceptions import (
    BASIC_FRAME,
    CORE_REGISTERS,
    STACKED,
    ExceptionReturn,
)
from unconcealer.arch.model import (
    Configuration,
    Effect,
    InterruptLine,
    Misconfiguration,
    Operand,
    Problem,
    ProcessorModel,
    Semantics,
    Stacking,
    semantics_of,
)
from unconcealer.core.architecture import FaultState
from unconcealer.core.board import Board
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Instruction
from unconcealer.core.record import Site
from unconcealer.core.target import Machine, read_integer

# Branches, `it`, `bx`, and the moves and loads that may have pc for their target.
_MAY_TRANSFER = re.compile(
    rb"(?s).[\x47\xb1\xb3\xb9\xbb\xbd\xbf\xd0-\xe7]|[\x87-\xff]\x46"
    rb"|.[\xe8\xe9\xf0-\xf7].[\x80-\xff]|.\xf8.[\xf0-\xff]"
)
_FRAME = (*STACKED[:-1], "flags")
_PROBLEMS: dict[str, Problem] = {
    "invalid_state": "state",
    "invalid_pc": "fetch",
    "memory_protection_fault": "protection",
    "bus_fault": "access",
    "unaligned_access": "alignment",
    "divide_by_zero": "division",
    "coprocessor_fault": "coprocessor",
    "stack_overflow": "stacking",
    "undefined_instruction": "instruction",
    "vector_table_fault": "no_handler",
}


def _frame_size(code: int | None) -> int:
    return BASIC_FRAME if code is None else ExceptionReturn(code).frame_size


class CortexMModel(ProcessorModel):
    register_bits = 32
    mask_registers: tuple[str, ...] = ("primask", "basepri", "faultmask")
    preserved_registers = tuple(f"r{number}" for number in range(4, 12))
    float_registers = (*vfp.SINGLES, "fpscr")
    frame_pointers = ("r7", "r11")
    dwarf_names = CORE_REGISTERS
    entry = Semantics(
        Instruction(0, b"", "exception entry"),
        (
            *(
                Effect(slot, "link") if name == "pc" else Effect(slot, "copy", (name,))
                for slot, name in enumerate(_FRAME)
            ),
            Effect("lr", "link"),
            Effect("sp", "compute"),
        ),
        tuple(Operand(True, 4, ("sp",), None, 4 * slot - BASIC_FRAME) for slot in range(8)),
    )
    stacking = Stacking(
        _FRAME,
        "psp",
        is_return=lambda address: address >> 8 == 0xFFFFFF,
        place=lambda sp, code: sp - _frame_size(code) & ~7,
        size=_frame_size,
        float_registers=(*vfp.SINGLES[:16], "fpscr"),
    )

    def describe(self, sites: Sequence[Site]) -> list[Semantics]:
        """The conditions of an IT block go to the sites that follow it."""
        described = [semantics_of(thumb.decode(code[:4], address)) for address, code in sites]
        conditions: list[int] = []
        previous = Instruction(-1, b"", "")
        for index in sorted(range(len(sites)), key=sites.__getitem__):
            instruction = described[index].instruction
            if conditions and instruction.address == previous.end:
                described[index] = _in_block(described[index], conditions.pop(0))
            else:
                conditions = _conditions(instruction)
            previous = instruction
        return [*map(_with_stack_change, described)]

    def transfers(self, code: bytes, address: int) -> list[Semantics]:
        sites, offset, in_block = [], 0, 0
        while offset < len(code):
            end = offset + (4 if code[offset + 1 : offset + 2] >= b"\xe8" else 2)
            if in_block or _MAY_TRANSFER.match(code, offset):
                sites.append(Site(address + offset, code[offset:end]))
                in_block = 4 if code[offset + 1 : end] == b"\xbf" else max(0, in_block - 1)
            offset = end
        return [site for site in self.describe(sites) if site.instruction.kind != "other"]

    def is_device(self, address: int) -> bool:
        return 0x40000000 <= address < 0x60000000 or address >> 20 == 0xE00

    def is_acknowledgement(self, address: int) -> bool:
        return self.is_device(address) and not scs.NVIC_ISPR <= address < scs.NVIC_ISPR + 0x80

    def is_reset_register(self, address: int, board: Board) -> bool:
        return address == scs.AIRCR

    def is_taken(self, branch: Instruction, *values: int) -> bool | None:
        if branch.text.startswith("cb"):
            return bool(values[0]) == branch.text.startswith("cbnz")
        word = int.from_bytes(branch.code, "little")
        return alu.condition(word >> (8 if len(branch.code) == 2 else 6) & 0xF)(values[0])

    async def interrupt_lines(
        self, machine: Machine, context: ProgramContext
    ) -> list[InterruptLine]:
        return await lines.interrupt_lines(machine, context)

    async def sleeps_on_exit(self, machine: Machine) -> bool:
        return bool(await read_integer(machine, scs.SCR, 4) & scs.SLEEP_ON_EXIT)

    def problem(self, fault: FaultState, previous: Instruction | None) -> Problem:
        if "IBUSERR" in fault.decoded:
            return "fetch"
        if fault.kind == "hardfault":  # all that a Cortex-M0 has
            if previous and previous.text.startswith("svc") and previous.end == fault.pc:
                return "system_call"
            if not fault.registers.get("xpsr", 1 << 24) & 1 << 24:
                return "state"
        return _PROBLEMS.get(fault.kind, "access")

    def misconfiguration(
        self, problem: Problem, fault: FaultState, setup: Configuration
    ) -> Misconfiguration | None:
        return configuration.explain(problem, fault, setup)

    def bypassed_handler(
        self, line: InterruptLine, setup: Configuration
    ) -> tuple[int, Misconfiguration] | None:
        return configuration.bypassed_handler(setup, line.number)

    def is_priority_register(self, address: int) -> bool:
        return address in scs.NVIC_PRIORITIES or address in scs.SYSTEM_PRIORITIES

    def starts_interrupts(self, address: int) -> bool:
        return address in (scs.ICSR, scs.STIR) or address & ~0x3F in (scs.NVIC_ISER, scs.NVIC_ISPR)

    def alternatives(self, instruction: Instruction) -> Iterator[Alternative]:
        return alternatives.of(instruction)


def _conditions(instruction: Instruction) -> list[int]:
    if not instruction.text.startswith("it"):
        return []
    state, conditions = instruction.code[0], []
    while state & 0xF:
        conditions.append(state >> 4)
        state = state & 0xE0 | state << 1 & 0x1F
    return conditions


def _with_stack_change(site: Semantics) -> Semantics:
    """A thread that sets `psp` may be running on it, so `sp` is unknown until it shows again."""
    if not any(effect.target == "psp" for effect in site.effects):
        return site
    return site._replace(effects=(*site.effects, Effect("sp", "compute")))


def _in_block(semantics: Semantics, condition: int) -> Semantics:
    effects = semantics.effects
    if len(semantics.instruction.code) == 2 and len(effects) > 1:  # it leaves the flags alone
        effects = tuple(effect for effect in effects if effect.target != "flags")
    if semantics.instruction.kind != "other":
        effects = (*effects, Effect("pc", "compare", ("flags",)))
    return semantics._replace(effects=effects, condition=alu.condition(condition))
