"""Turns a trace into data flow. Memory is followed along, because pointers live in it."""

from collections.abc import Iterator
from functools import lru_cache

from unconcealer.arch.mos6502 import opcodes
from unconcealer.arch.mos6502.opcodes import COMPARED, INCREMENTS, TRANSFERS
from unconcealer.arch.mos6502.stores import MODIFICATIONS
from unconcealer.core.dataflow import Cell, Flow, Operation, Place, Step
from unconcealer.core.target import Registers, Sample, Trace

STACK, IRQ_VECTOR, NMI_VECTOR = 0x100, 0xFFFE, 0xFFFA
KERNAL_BRK_VECTOR = 0x0316

_STACK_CHANGE = {"PHA": -1, "PHP": -1, "JSR": -2, "PLA": 1, "PLP": 1, "RTS": 2, "RTI": 3}
_ARITHMETIC: dict[str, Operation] = {"ADC": "add", "SBC": "subtract", "AND": "mask", "ORA": "mask"}

_decode = lru_cache(maxsize=1 << 14)(opcodes.decode)


def stack_pointer_after(code: bytes, before: Registers) -> int:
    """As the instruction alone leaves it. A BRK's pushes count as an interrupt's."""
    mnemonic = opcodes.OPCODES[code[0]].mnemonic
    return (
        before["x"] if mnemonic == "TXS" else before["sp"] + _STACK_CHANGE.get(mnemonic, 0) & 0xFF
    )


class Interpreter:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._memory = bytearray(trace.memory)

    def steps(self) -> Iterator[Step]:
        for sample, after in self._trace.transitions():
            instruction = _decode(sample.code, sample.registers["pc"])
            flows = self._apply(list(self._flows(sample, after)))
            faulted = instruction.text in ("JAM", "BRK")
            yield Step(sample.time, "instruction", instruction, sample.registers, flows, faulted)
            sp = stack_pointer_after(sample.code, sample.registers)
            if sp - after["sp"] & 0xFF == 3:
                jumps = [flow.value for flow in flows if flow.target == "pc" and flow.value]
                resume = jumps[0] if jumps else instruction.target or instruction.end
                if instruction.kind == "branch" and not opcodes.is_taken(
                    sample.code, sample.registers
                ):
                    resume = instruction.end
                between = {**after, "sp": sp, "pc": resume + (instruction.text == "BRK")}
                entry = self._apply(list(self._entry_flows(between, after)))
                yield Step(sample.time, "entry", instruction, between, entry)

    def _apply(self, flows: list[Flow]) -> tuple[Flow, ...]:
        for flow in flows:
            if isinstance(flow.target, Cell) and flow.value is not None:
                self._memory[flow.target.address] = flow.value
        return tuple(flows)

    def _cell(self, address: int) -> Cell:
        return Cell(address, 1, self._memory[address], displacement=address)

    def _stack(self, registers: Registers, offset: int) -> Cell:
        address = STACK + (registers["sp"] + offset & 0xFF)
        return Cell(address, 1, self._memory[address], ("sp",), displacement=offset)

    def _word(self, low: Cell, high: Cell) -> int:
        return self._memory[low.address] | self._memory[high.address] << 8

    def _operand(self, mode: str, operand: int, registers: Registers) -> Cell:
        index = mode[-1] if mode[-1] in "xy" else None
        offset = registers[index] if index else 0
        if mode in ("izx", "izy"):
            slot = operand + offset * (mode == "izx")
            low, high = self._cell(slot & 0xFF), self._cell(slot + 1 & 0xFF)
            address = self._word(low, high) + offset * (mode == "izy") & 0xFFFF
            index = "y" if mode == "izy" else None
            return Cell(address, 1, self._memory[address], (low, high), index)
        address = operand + offset & (0xFF if mode.startswith("zp") else 0xFFFF)
        return Cell(address, 1, self._memory[address], (), index, operand)

    def _flows(self, sample: Sample, after: Registers) -> Iterator[Flow]:
        before, opcode = sample.registers, opcodes.OPCODES[sample.code[0]]
        name, mode = opcode
        operand = opcodes.operand_of(sample.code, before["pc"])
        if name in _STACK_CHANGE or name == "JMP":
            yield from self._control_flows(name, mode, operand, before, after)
        elif name in TRANSFERS:
            source, target = (letter.replace("s", "sp") for letter in name[1:].lower())
            yield Flow(target, "copy", (source,), value=before[source])
        elif name in ("INX", "INY", "DEX", "DEY"):
            register = name[2].lower()
            yield Flow(register, "add", (register,), 1 if name[0] == "I" else -1, after[register])
        elif mode == "acc":
            yield Flow("a", "compute", ("a",), value=after["a"])
        elif mode == "imm":
            for target in opcode.writes:
                yield _calculation(name, target, (), operand, after)
        elif mode not in ("imp", "rel"):
            cell = self._operand(mode, operand, before)
            yield from _store(name, cell, before)
            if name in COMPARED:
                yield Flow("flags", "compare", (COMPARED[name], cell))
            for target in opcode.writes:
                yield _calculation(name, target, (cell,), 0, after)

    def _control_flows(
        self, name: str, mode: str, operand: int, before: Registers, after: Registers
    ) -> Iterator[Flow]:
        if name in ("PHA", "PHP"):
            source = name[2].lower()
            yield _copy_to(self._stack(before, 0), source, before[source])
        elif name in ("PLA", "PLP"):
            target = name[2].lower()
            yield Flow(target, "copy", (self._stack(before, 1),), value=after[target])
        elif name == "JSR":
            yield from self._push_address(before, before["pc"] + 2)
        elif name in ("RTS", "RTI"):
            low, high = (self._stack(before, offset + (name == "RTI")) for offset in (1, 2))
            address = self._word(low, high) + (name == "RTS") & 0xFFFF
            yield Flow("pc", "copy", (low, high), value=address)
        elif mode == "ind":  # the pointer's second byte never comes from the next page
            low, high = self._cell(operand), self._cell(operand & 0xFF00 | operand + 1 & 0xFF)
            yield Flow("pc", "copy", (low, high), value=self._word(low, high))

    def _push_address(self, registers: Registers, address: int) -> Iterator[Flow]:
        for offset, byte in ((0, address >> 8 & 0xFF), (-1, address & 0xFF)):
            yield Flow(self._stack(registers, offset)._replace(value=byte), "link", value=byte)

    def _entry_flows(self, before: Registers, after: Registers) -> Iterator[Flow]:
        yield from self._push_address(before, before["pc"])
        yield _copy_to(self._stack(before, -2), "p", before["p"])
        for vector in (IRQ_VECTOR, NMI_VECTOR):
            low, high = self._cell(vector), self._cell(vector + 1)
            if self._word(low, high) == after["pc"]:
                yield Flow("pc", "copy", (low, high), value=after["pc"])
                break


def _copy_to(cell: Cell, register: str, value: int) -> Flow:
    return Flow(cell._replace(value=value), "copy", (register,), value=value)


def _store(name: str, cell: Cell, before: Registers) -> Iterator[Flow]:
    old, carry = cell.value or 0, before["p"] & 1
    if name in ("STA", "STX", "STY"):
        yield _copy_to(cell, name[2].lower(), before[name[2].lower()])
    elif name in INCREMENTS:
        new = old + INCREMENTS[name] & 0xFF
        yield Flow(cell._replace(value=new), "add", (cell,), INCREMENTS[name], new)
    elif name in MODIFICATIONS:
        new = MODIFICATIONS[name](old, carry) & 0xFF
        yield Flow(cell._replace(value=new), "compute", (cell,), value=new)
    elif name in ("SAX", "SHA", "SHX", "SHY", "TAS"):
        new = before["a"] & before["x"]
        yield Flow(cell._replace(value=new), "compute", ("a", "x"), value=new)


def _calculation(
    name: str, target: str, operands: tuple[Place, ...], constant: int, after: Registers
) -> Flow:
    if name in ("LDA", "LDX", "LDY", "LAX"):
        return Flow(target, "copy" if operands else "add", operands, constant, after[target])
    operation = _ARITHMETIC.get(name, "compute")
    if operation == "subtract" and not operands:
        operation, constant = "add", -constant
    elif operation == "mask" and operands:
        operation = "compute"
    return Flow(target, operation, ("a", *operands), constant, after[target])
