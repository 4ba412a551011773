"""A RISC-V hart, as the search for a cause sees it."""

from collections.abc import Iterator, Sequence

from unconcealer.arch.alternatives import Alternative
from unconcealer.arch.model import (
    Configuration,
    Effect,
    InterruptLine,
    Misconfiguration,
    Problem,
    ProcessorModel,
    Semantics,
    Write,
    semantics_of,
)
from unconcealer.arch.riscv import alternatives, decoder, plic
from unconcealer.arch.riscv.privilege import MACHINE_MODE, MIE
from unconcealer.arch.semantics import signed
from unconcealer.core.architecture import FaultState
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Instruction
from unconcealer.core.record import Site
from unconcealer.core.target import Machine

_SYSTEM, _MRET = 0x73, 0x30200073
_COUNTERS = (0xB, 0xC)  # the first digit of their numbers
_PENDING = (0x344, 0x144)  # mip and sip
_FS = 3 << 13
_PROBLEMS: dict[str, Problem] = {
    "instruction_misaligned": "fetch",
    "instruction_access_fault": "fetch",
    "instruction_page_fault": "fetch",
    "illegal_instruction": "instruction",
    "breakpoint": "instruction",
    "load_misaligned": "alignment",
    "store_misaligned": "alignment",
    "load_page_fault": "protection",
    "store_page_fault": "protection",
}


class RiscVModel(ProcessorModel):
    vector_register, repeating_call = "mtvec", "ecall"
    mask_registers: tuple[str, ...] = ("mstatus",)
    enable_registers: tuple[str, ...] = ("mie",)
    fixed_registers: tuple[str, ...] = ("gp", "tp")
    preserved_registers = tuple(f"s{number}" for number in range(12))
    general_registers = (
        *preserved_registers,
        *(f"{kind}{number}" for kind, count in (("a", 8), ("t", 7)) for number in range(count)),
        "ra",
    )
    float_registers = (*(f"fa{n}" for n in range(8)), *(f"fs{n}" for n in range(12)))
    frame_pointers = ("s0",)
    dwarf_names = decoder.REGISTERS
    entry = Semantics(
        Instruction(0, b"", "trap entry"),
        (Effect("mepc", "link"), Effect("sepc", "link"), Effect("mcause", "compute")),
    )

    def __init__(self, word_size: int) -> None:
        self._word_size = word_size
        self.register_bits = 8 * word_size

    def describe(self, sites: Sequence[Site]) -> list[Semantics]:
        size = self._word_size
        return [semantics_of(decoder.decode(code[:4], address, size)) for address, code in sites]

    def transfers(self, code: bytes, address: int) -> list[Semantics]:
        sites, offset = [], 0
        while offset < len(code):
            encoding = code[offset : offset + decoder.length_of(code[offset : offset + 1])]
            if decoder.is_relative(encoding) or encoding[0] == _SYSTEM:
                sites.append(Site(address + offset, encoding))
            offset += len(encoding)
        return [site for site in self.describe(sites) if site.instruction.kind != "other"]

    def is_device(self, address: int) -> bool:
        return 0x2000000 <= address < 0x20000000

    def reads_clock(self, instruction: Instruction) -> bool:
        word = int.from_bytes(instruction.code, "little")
        return word & 0x7F == _SYSTEM and word >> 28 in _COUNTERS

    def reads_requests(self, instruction: Instruction) -> bool:
        word = int.from_bytes(instruction.code, "little")
        return word & 0x7F == _SYSTEM and word >> 20 in _PENDING and bool(word >> 7 & 31)

    def is_taken(self, branch: Instruction, *values: int) -> bool | None:
        word = int.from_bytes(branch.code, "little")
        if len(branch.code) == 2:
            return bool(values[0]) == bool(word >> 13 & 1)
        given = iter(values)  # the register `zero` is no source
        a, b = (next(given) if word >> shift & 31 else 0 for shift in (15, 20))
        if word >> 13 & 3 == 2:
            a, b = signed(a, self.register_bits), signed(b, self.register_bits)
        return (a < b if word >> 14 & 1 else a == b) != bool(word >> 12 & 1)

    async def interrupt_lines(
        self, machine: Machine, context: ProgramContext
    ) -> list[InterruptLine]:
        return await plic.interrupt_lines(machine, context)

    def problem(self, fault: FaultState, previous: Instruction | None) -> Problem:
        # Of an illegal instruction, `mtval` holds the bits.
        bits = fault.raw.get("mtval", fault.raw.get("stval", 0))
        opcode = bits if fault.kind == "illegal_instruction" else 0
        if opcode & 0x7F == _SYSTEM and opcode >> 28 & 3 > _mode_before(fault):
            return "privilege"
        if opcode == _MRET:  # QEMU 7 refuses it here, and a real core at the next fetch
            return "protection"
        is_compressed_float = opcode & 3 in (0, 2) and opcode >> 13 & 1
        if is_compressed_float or opcode & 0x7F in (0x07, 0x27, 0x43, 0x47, 0x4B, 0x4F, 0x53):
            return "coprocessor"
        return _PROBLEMS.get(fault.kind, "access")

    def masks_interrupts(self, write: Write) -> bool | None:
        action = _action(write)
        if write.value is None or (action != "w" and not write.value & MIE):
            return None
        return action == "c" or not write.value & MIE

    def may_disable(self, write: Write) -> bool:
        return _action(write) != "s"

    def misconfiguration(
        self, problem: Problem, fault: FaultState, setup: Configuration
    ) -> Misconfiguration | None:
        if problem == "coprocessor":
            clearing = (w.step for w in reversed(setup.writes("mstatus")) if _turns_fpu_off(w))
            step = next(clearing, None)
            return Misconfiguration("fpu_disabled", step, "mstatus.FS", "keeps the FPU off")
        if problem == "protection":
            return _forbidding(setup, fault)
        if problem == "no_handler":
            return _missing_handler(setup, fault)
        return None

    def alternatives(self, instruction: Instruction) -> Iterator[Alternative]:
        return alternatives.of(instruction)


def _action(write: Write) -> str:
    """Whether a CSR instruction writes, sets or clears: w, s or c."""
    return write.instruction.text.partition(" ")[0].removesuffix("i")[-1]


def _turns_fpu_off(write: Write) -> bool:
    action, value = _action(write), write.value
    return value is not None and action != "s" and bool(value & _FS) == (action == "c")


def _mode_before(fault: FaultState) -> int:
    """0 for user mode, 1 for supervisor mode, and 3 for machine mode."""
    if "sstatus" in fault.raw:
        return fault.raw["sstatus"] >> 8 & 1
    return fault.raw["mstatus"] >> 11 & 3 if "mstatus" in fault.raw else MACHINE_MODE


def _forbidding(setup: Configuration, fault: FaultState) -> Misconfiguration | None:
    kind = "protection_violation"
    if fault.kind.endswith("page_fault"):
        step = max((write.step for write in setup.writes("satp")), default=None)
        refusal = ("the page table", "does not allow this access")
        return None if step is None else Misconfiguration(kind, step, *refusal, is_certain=False)
    writes = (write for number in range(4) for write in setup.writes(f"pmpcfg{number}"))
    if (step := max((write.step for write in writes), default=None)) is not None:
        return Misconfiguration(kind, step, "the PMP", "forbids this")
    if _mode_before(fault) < MACHINE_MODE or fault.raw.get("mtval") == _MRET:
        return Misconfiguration(kind, None, "the PMP", "so lets nothing run below machine mode")
    return None


def _missing_handler(setup: Configuration, fault: FaultState) -> Misconfiguration | None:
    kind = "bad_vector_table"
    if not (writes := setup.writes("mtvec")):
        return Misconfiguration(kind, None, "mtvec", "leads to no handler")
    step, value, *_ = writes[-1]
    if value is not None and value & 2:
        consequence = f"cannot take {value:#x}: a handler must be aligned to 4 bytes"
        return Misconfiguration(kind, step, "mtvec", consequence)
    if fault.kind != "unhandled_interrupt":
        return Misconfiguration(kind, step, "mtvec", "points where there is no handler")
    return None
