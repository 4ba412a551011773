"""The MOS 6502 family."""

from collections.abc import AsyncGenerator, Iterator

from unconcealer.arch.mos6502 import opcodes, stack
from unconcealer.arch.mos6502.interpreter import (
    IRQ_VECTOR,
    KERNAL_BRK_VECTOR,
    STACK,
    Interpreter,
    stack_pointer_after,
)
from unconcealer.core.architecture import Architecture, FaultState, Resumption, StackFrame
from unconcealer.core.dataflow import Instruction, Step
from unconcealer.core.program import Program
from unconcealer.core.target import Halt, Machine, Registers, Trace, Trap, Traps, read_integer

_ALIASES = {"fl": "p", "sr": "p", "flags": "p", "s": "sp"}
_TEST_OF_BREAK_FLAG = b"\x29\x10"  # AND #$10
# IRQ and BRK both read this vector. Only after a BRK is the B flag set.
_BRK_TRAP = Trap("read", IRQ_VECTOR, 1, "(FL & $10) == $10")


class Mos6502(Architecture):
    name = "6502"
    word_size = 2
    longest_instruction = 3
    argument_registers: tuple[str, ...] = ("a", "x", "y")

    def hex(self, value: int, size: int | None = None) -> str:
        return f"${value:0{2 * (size or 2)}X}"

    def register_name(self, name: str) -> str:
        return _ALIASES.get(name, name)

    def register_size(self, name: str) -> int:
        return 2 if name in ("pc", "rl") else 1

    def decode(self, code: bytes, address: int) -> Instruction:
        return opcodes.decode(code, address)

    def listing(self, code: bytes, address: int) -> Iterator[Instruction]:
        offset = 0
        while offset < len(code):
            yield (instruction := self.decode(code[offset : offset + 3], address + offset))
            offset += len(instruction.code)

    def interpret(self, trace: Trace) -> list[Step]:
        return list(Interpreter(trace).steps())

    async def unwind(self, machine: Machine, program: Program) -> AsyncGenerator[StackFrame]:
        memory = await machine.read_memory(0, 0x10000)
        for frame in stack.frames(memory, await machine.read_registers(), program):
            yield frame

    async def fault_traps(self, machine: Machine) -> Traps:
        return frozenset({_BRK_TRAP})

    async def took_fault(self, machine: Machine, halt: Halt, traps: Traps) -> bool:
        return bool(halt.access and _BRK_TRAP in halt.access.traps and await _break(machine))

    async def read_fault(self, machine: Machine, program: Program) -> FaultState | None:
        registers = await machine.read_registers()
        if before_break := await _break(machine):
            return FaultState("brk", before_break, None, before_break, {"BRK": "opcode $00"})
        opcode = await read_integer(machine, registers["pc"], 1)
        if opcodes.OPCODES[opcode].mnemonic != "JAM":
            return None
        decoded = {"JAM": f"opcode ${opcode:02X} halts the processor"}
        return FaultState("jam", registers, None, registers, decoded, in_handler=False)

    async def is_deliberate(
        self, machine: Machine, program: Program, fault: FaultState
    ) -> bool | None:
        """A BRK is, if it was loaded as one and the program has a handler that looks for it."""
        if fault.kind != "brk" or program.loaded(fault.pc, 1) != b"\0":
            return False
        if own_handler := program.loaded(await read_integer(machine, IRQ_VECTOR, 2), 32):
            return _TEST_OF_BREAK_FLAG in own_handler
        return bool(program.loaded(await read_integer(machine, KERNAL_BRK_VECTOR, 2), 1))

    async def interrupted_at(self, machine: Machine, before: Registers) -> Resumption | None:
        code = await machine.read_memory(before["pc"], 1)
        sp = (await machine.read_registers())["sp"]
        if code == b"\0" or stack_pointer_after(code, before) - sp & 0xFF != 3:
            return None
        return Resumption(await _stacked_address(machine, sp), sp + 1)


async def _stacked_address(machine: Machine, sp: int) -> int:
    page = await machine.read_memory(STACK, 0x100)
    return page[sp + 2 & 0xFF] | page[sp + 3 & 0xFF] << 8


async def _break(machine: Machine) -> Registers | None:
    """The registers from before a BRK, if the core has just taken one."""
    registers = await machine.read_registers()
    flags = await read_integer(machine, STACK + (registers["sp"] + 1 & 0xFF), 1)
    if (
        registers["pc"] != await read_integer(machine, IRQ_VECTOR, 2)
        or not flags & stack.BREAK_FLAG
    ):
        return None
    pc = await _stacked_address(machine, registers["sp"]) - 2 & 0xFFFF
    return {**registers, "pc": pc, "sp": registers["sp"] + 3 & 0xFF, "p": flags & ~stack.BREAK_FLAG}
