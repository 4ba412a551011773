"""A 6502, as the search for a cause sees it."""

from collections.abc import Iterable, Iterator, Sequence

from unconcealer.arch.alternatives import Alternative
from unconcealer.arch.model import (
    Effect,
    InterruptLine,
    Operand,
    Place,
    Problem,
    ProcessorModel,
    Semantics,
    StrayFlag,
)
from unconcealer.arch.mos6502 import Mos6502, alternatives, opcodes
from unconcealer.arch.mos6502.flags import is_sum, stray_flag
from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, NMI_VECTOR, STACK
from unconcealer.arch.mos6502.opcodes import COMPARED, INCREMENTS, TRANSFERS
from unconcealer.core.architecture import FaultState
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Instruction, Operation
from unconcealer.core.record import Site
from unconcealer.core.target import Machine, read_integer

_STORED: dict[str, tuple[str, ...]] = {
    **{f"ST{register.upper()}": (register,) for register in "axy"},
    **dict.fromkeys(("SAX", "SHA", "SHX", "SHY", "TAS"), ("a", "x")),
}
_SHIFTS = ("ASL", "SLO", "ROL", "RLA", "LSR", "SRE", "ROR", "RRA")
# The processor's own, and those through which the KERNAL's handlers jump.
_VECTORS = {IRQ_VECTOR: "IRQ", 0x0314: "IRQ", NMI_VECTOR: "NMI", 0x0318: "NMI"}
_OWN_VECTORS = {"IRQ": IRQ_VECTOR, "NMI": NMI_VECTOR}
# The flags and the masks of the VIC-II, and the control register of each CIA.
_VIC_FLAGS, _VIC_MASK, _CIA_1, _CIA_2 = 0xD019, 0xD01A, 0xDC0D, 0xDD0D
_ENABLES = {"IRQ": (_VIC_MASK, _CIA_1), "NMI": (_CIA_2,)}
_ARITHMETIC: dict[str, Operation] = {"AND": "mask", "ORA": "mask"}


def _push(count: int) -> tuple[Operand, ...]:
    return tuple(Operand(True, 1, ("sp",), displacement=STACK - n) for n in range(count))


def _pull(count: int) -> tuple[Operand, ...]:
    return tuple(Operand(False, 1, ("sp",), displacement=STACK + 1 + n) for n in range(count))


def _moves_sp(by: int) -> Effect:
    return Effect("sp", "add", ("sp",), by)


def _jump(low: int, after: int = 0) -> Effect:
    return Effect("pc", "copy", (low, low + 1), formula=lambda low, high: (high << 8) + low + after)


_LINK = (Effect(0, "link"), Effect(1, "link"))
_STACK_INSTRUCTIONS: dict[str, tuple[tuple[Effect, ...], tuple[Operand, ...]]] = {
    "PHA": ((Effect(0, "copy", ("a",)), _moves_sp(-1)), _push(1)),
    "PHP": ((Effect(0, "copy", ("flags",)), _moves_sp(-1)), _push(1)),
    "PLA": ((Effect("a", "copy", (0,)), Effect("flags", "compare", (0,)), _moves_sp(1)), _pull(1)),
    "PLP": ((Effect("flags", "copy", (0,)), _moves_sp(1)), _pull(1)),
    "JSR": ((*_LINK, _moves_sp(-2), Effect("pc", "add")), _push(2)),
    "RTS": ((_jump(0, after=1), _moves_sp(2)), _pull(2)),
    "RTI": ((_jump(1), Effect("flags", "copy", (0,)), _moves_sp(3)), _pull(3)),
    "SEI": ((Effect("i", "add", constant=1),), ()),
    "CLI": ((Effect("i", "add"),), ()),
}


class Mos6502Model(ProcessorModel):
    register_bits = 8
    mask_registers: tuple[str, ...] = ("i",)
    general_registers = ("a", "x", "y")
    pushes_return_address = True
    modifies_operands = True
    has_null = False
    entry = Semantics(
        Instruction(0, b"", "interrupt"),
        (*_LINK, Effect(2, "copy", ("flags",)), _moves_sp(-3), _jump(3)),
        (*_push(3), Operand(False, 1), Operand(False, 1)),
    )

    def describe(self, sites: Sequence[Site]) -> list[Semantics]:
        return [_describe(opcodes.decode(code or b"\x02", address)) for address, code in sites]

    def transfers(self, code: bytes, address: int) -> list[Semantics]:
        listing = Mos6502().listing(code, address)
        return [_describe(instruction) for instruction in listing if instruction.kind != "other"]

    def is_device(self, address: int) -> bool:
        return 0xD000 <= address < 0xE000

    def is_acknowledgement(self, address: int) -> bool:
        return address in (_VIC_FLAGS, _CIA_1, _CIA_2)

    def is_decided_by(self, branch: Instruction, before: Instruction) -> bool:
        name, mode = opcodes.OPCODES[before.code[0]]
        flag = "NVCZ"[branch.code[0] >> 6]
        is_opposite = before.code[0] == branch.code[0] ^ 0x20
        is_constant = name.startswith("LD") and mode == "imm" and flag in "NZ"
        return is_opposite or is_constant or name in (f"CL{flag}", f"SE{flag}")

    async def interrupt_lines(
        self, machine: Machine, context: ProgramContext
    ) -> list[InterruptLine]:
        is_masked, lines = bool((await machine.read_registers())["p"] & 4), []
        for vector, name in _VECTORS.items():
            handler, is_irq = await read_integer(machine, vector, 2), name == "IRQ"
            controls = tuple(range(at, at + 1) for at in _ENABLES[name])
            is_timer = is_irq and not await _is_raised_by_input(machine, context)
            is_enabled = None if is_timer else True  # the RESTORE key cannot be turned off
            if is_irq or context.program.loaded(handler, 1):
                states = (is_enabled, is_masked and is_irq, is_masked and is_irq, is_timer)
                line = InterruptLine(name, handler, *states, controls, number=_OWN_VECTORS[name])
                is_c64s = context.board.rom_switches
                lines.append(await _with_sources(machine, line) if is_c64s else line)
        return lines

    def problem(self, fault: FaultState, previous: Instruction | None) -> Problem:
        return "instruction"

    def takes_flags(self, instruction: Instruction) -> bool:
        return is_sum(instruction)

    def stray_flag(
        self,
        instruction: Instruction,
        operand: int | None,
        change: int | None,
        before: Iterable[Instruction],
    ) -> StrayFlag | None:
        return stray_flag(instruction, operand, change, before)

    def pitfall(self, instruction: Instruction) -> tuple[str, str] | None:
        if instruction.code[:2] != b"\x6c\xff":
            return None
        start = f"${instruction.code[2]:02X}00"
        return "page_wrap", f"takes its high byte from {start}, not from the next page"

    def alternatives(self, instruction: Instruction) -> Iterator[Alternative]:
        return alternatives.of(instruction)


async def _with_sources(machine: Machine, line: InterruptLine) -> InterruptLine:
    if line.name == "NMI":  # it comes only at an edge
        is_raised = await read_integer(machine, _CIA_2, 1) >> 7
        return line._replace(is_enabled=None, unread=("CIA 2", _CIA_2)) if is_raised else line
    chips = (("the VIC-II", _VIC_FLAGS), ("CIA 1", _CIA_1))
    raisers = [(name, at) for name, at in chips if await read_integer(machine, at, 1) >> 7]
    return line._replace(raisers=tuple(raisers))


async def _is_raised_by_input(machine: Machine, context: ProgramContext) -> bool:
    """Whether a VIC-II interrupts at a collision of sprites, or at the light pen."""
    region, enabled = context.board.region_at(0xD01A), await read_integer(machine, 0xD01A, 1)
    return bool(region and region.kind != "rom" and enabled >> 4 == 0xF and enabled & 0xE)


def _describe(instruction: Instruction) -> Semantics:
    opcode = opcodes.OPCODES[instruction.code[0]]
    name, mode = opcode
    number = opcodes.operand_of(instruction.code, instruction.address)
    if name in _STACK_INSTRUCTIONS:
        return Semantics(instruction, *_STACK_INSTRUCTIONS[name])
    if mode == "rel":
        return Semantics(instruction, (Effect("pc", "compare", ("flags",)),))
    if mode == "ind":
        vector = (Operand(False, 1, displacement=number + offset) for offset in (0, 1))
        return Semantics(instruction, (_jump(0),), tuple(vector))
    if name == "JMP":
        return Semantics(instruction, (Effect("pc", "add", (), number),))
    operands = () if mode in ("imp", "acc", "imm") else _operands(name, mode, number)
    effects = tuple(_effects(opcode, number, operands))
    if effects and name not in (*_STORED, *COMPARED, "TXS"):
        effects += (Effect("flags", "compare", effects[0].sources),)
    return Semantics(instruction, effects, operands)


def _operands(name: str, mode: str, number: int) -> tuple[Operand, ...]:
    index = mode[-1] if mode[-1] in "xy" else None
    pointer: tuple[Operand, ...] = ()
    data = Operand(False, 1, (), index, number)
    if mode in ("izx", "izy"):
        slot = "x" if mode == "izx" else None
        pointer = tuple(Operand(False, 1, (), slot, number + offset) for offset in (0, 1))
        data = Operand(False, 1, (0, 1), "y" if mode == "izy" else None)
    store = data._replace(is_store=True)
    if name in _STORED:
        return (*pointer, store)
    return (*pointer, data, store) if name in (*INCREMENTS, *_SHIFTS) else (*pointer, data)


def _effects(
    opcode: opcodes.Opcode, number: int, operands: tuple[Operand, ...]
) -> Iterator[Effect]:
    name, last = opcode.mnemonic, len(operands) - 1
    is_modifying = bool(operands) and name in (*INCREMENTS, *_SHIFTS)
    data: tuple[Place, ...] = (last - is_modifying,) if operands else ()
    if name in TRANSFERS:
        source, target = (letter.replace("s", "sp") for letter in name[1:].lower())
        yield Effect(target, "copy", (source,))
    elif name in ("INX", "INY", "DEX", "DEY"):
        yield Effect(name[2].lower(), "add", (name[2].lower(),), 1 if name[0] == "I" else -1)
    elif name in COMPARED:
        yield Effect("flags", "compare", (COMPARED[name], *data), 0 if data else number)
    elif name in _STORED:
        yield Effect(last, "copy" if len(_STORED[name]) == 1 else "compute", _STORED[name])
    elif name in ("LDA", "LDX", "LDY", "LAX"):
        for register in sorted(opcode.writes):
            yield Effect(register, "copy", data) if data else Effect(register, "add", (), number)
    else:
        if is_modifying:
            step = INCREMENTS.get(name)
            yield Effect(last, "add" if step else "compute", data, step or 0)
        for register in sorted(opcode.writes):
            operation = "compute" if data else _ARITHMETIC.get(name, "compute")
            yield Effect(register, operation, ("a", *data))
