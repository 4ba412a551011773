"""The system side of a RISC-V hart."""

import re

from unconcealer.arch.riscv import RiscV, causes, plic, pmp, raising, tasks, trap_registers
from unconcealer.arch.riscv.privilege import masks_interrupts
from unconcealer.core.architecture import StackFrame
from unconcealer.core.board import Board
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument, Unsupported
from unconcealer.core.firmware import FirmwareMachine
from unconcealer.core.processor import Controller, ExceptionFrame, Interrupt, Processor, Protection
from unconcealer.core.program import Program
from unconcealer.core.target import Machine, Registers

_ENVIRONMENT_CALLS = range(8, 12)
_FAILED_FETCHES = (1, 12)
_SWAPS_MTVEC = re.compile(rb"[\x73\xf3][\x11-\x1f\x91-\x9f][\x50-\x5f]\x30")
_SEMIHOSTING_CALL = re.compile(rb"(?<=\x13\x10\xf0\x01)\x73\x00\x10\x00(?=\x13\x50\x70\x40)")
# c.j and j
_SHORT_JUMP_BACK = re.compile(
    rb"(?=\x01\xa0|[\xc5-\xfd][\xb7\xbf]|\x6f\0\0\0|\x6f\xf0[\x1f-\xff]\xff)"
)


class RiscVSystem(Processor):
    extra_registers = (
        *(f"f{kind}{n}" for kind, count in (("t", 12), ("s", 12), ("a", 8)) for n in range(count)),
        *("fcsr", *(f"pmpaddr{n}" for n in range(16)), *(f"pmpcfg{n}" for n in range(4))),
    )

    def __init__(self, architecture: RiscV) -> None:
        self._architecture = architecture

    async def masking(self, machine: Machine) -> str | None:
        csrs = await machine.read_system_registers()
        if masks_interrupts(csrs):
            return "mstatus.MIE is clear"
        return None if csrs["mie"] else "mie enables no source"

    async def active_interrupt(self, machine: Machine, program: Program) -> str | None:
        cause = (await trap_registers(machine))["cause"]
        is_interrupt = cause >> 8 * self._architecture.word_size - 1
        is_wanted = is_interrupt or cause in _ENVIRONMENT_CALLS
        if not is_wanted or not await self._interrupted(machine, program):
            return None
        number = cause & 0xFFF
        return causes.INTERRUPTS.get(number, f"Interrupt{number}") if is_interrupt else "ecall"

    async def exception_frame(
        self, machine: FirmwareMachine, context: ProgramContext, stack_pointer: int | None
    ) -> ExceptionFrame | None:
        if stack_pointer is not None:
            raise InvalidArgument(
                "A RISC-V core stacks nothing when it traps.", "Leave out stack_pointer."
            )
        if not (frame := await self._interrupted(machine, context.program)):
            return None
        if "sp" not in frame.registers:
            raise Unsupported("The stack pointer is not known.", "Call read_registers.")
        trap = await trap_registers(machine)
        mode = "s" if trap["is_supervisor"] else "m"
        csrs = {mode + name: trap[name] for name in ("epc", "cause", "tval", "status")}
        has_run = (await machine.read_registers())["pc"] != trap["tvec"] & ~3
        note = "The handler has run: a register that it changed and did not save shows its value."
        return ExceptionFrame(
            registers=context.show_registers({**frame.registers, **csrs}),
            return_address=context.hex(frame.pc),
            stack_pointer=context.hex(frame.registers["sp"]),
            frame_type="riscv_trap",
            location=context.locate(frame.pc),
            notes=[note] if has_run else None,
        )

    async def controller(self, machine: FirmwareMachine, context: ProgramContext) -> Controller:
        return await plic.describe(machine, context)

    async def protection(self, machine: FirmwareMachine, context: ProgramContext) -> Protection:
        return await pmp.describe(machine, context)

    def semihosting_calls(self, program: Program) -> dict[int, int]:
        calls = program.instructions_matching(_SEMIHOSTING_CALL)
        return {at.start: at.stop for at in calls if not _is_probe(program, at.start)}

    def short_jumps_back(self, program: Program) -> list[int]:
        return [at.start for at in program.instructions_matching(_SHORT_JUMP_BACK)]

    def state_spans(self, board: Board) -> list[range]:
        return [span for spans in plic.device_spans(board).values() for span in spans]

    def interrupt_named(self, board: Board, name: str) -> Interrupt:
        if board.timer_compare is None:
            return super().interrupt_named(board, name)
        return raising.interrupt_named(name, board.timer_compare)

    async def lockup_reason(self, machine: Machine) -> str | None:
        trap = await trap_registers(machine)
        if trap["cause"] in _FAILED_FETCHES and trap["epc"] == trap["tvec"] & ~3:
            vector = "stvec" if trap["is_supervisor"] else "mtvec"
            return f"{vector} leads to no code, so every trap causes another"
        return None

    async def saved_context(
        self, context: ProgramContext, machine: Machine, sp: int, handler: int | None = None
    ) -> Registers | None:
        if handler is None:
            handler = (await machine.read_system_registers())["mtvec"] & ~3
        return await tasks.saved_context(context, machine, sp, handler)

    async def _interrupted(self, machine: Machine, program: Program) -> StackFrame | None:
        async for frame in self._architecture.unwind(machine, program):
            if frame.was_interrupted:
                return frame
        return None


def _is_probe(program: Program, call: int) -> bool:
    """A semihosting call under a trap handler of its own asks whether anyone is there.

    It is left to trap, so that the program uses its serial port, as it would on a board.
    """
    start, code = next(segment for segment in program.segments if call in segment.span)
    return bool(_SWAPS_MTVEC.search(code, max(0, call - start - 48), call - start))
