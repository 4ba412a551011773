"""From a dump's bytes to what is known of the machine, and what is not."""

import hashlib
import re

from unconcealer.arch import ARCHITECTURES
from unconcealer.arch.cortex_m import reports as arm_reports
from unconcealer.arch.cortex_m.exceptions import (
    BASIC_FRAME,
    PADDED,
    ExceptionReturn,
    active_exception,
    is_exception_return,
)
from unconcealer.arch.cortex_m.faults import FAULT_EXCEPTIONS
from unconcealer.arch.riscv import reports as riscv_reports
from unconcealer.core.architecture import FaultState
from unconcealer.core.errors import InvalidArgument, Unsupported
from unconcealer.core.files import decode_text
from unconcealer.core.program import Program, Segment, contiguous
from unconcealer.engines.dump.target import Dump
from unconcealer.formats.core_file import Core, Extras, read_core
from unconcealer.formats.elf_container import MAGIC
from unconcealer.formats.printouts import Printout, read_printouts

_PANIC = re.compile(r"fatal error \d+: kernel (?:panic|oops)")
_LONGEST_TEXT = 4 << 20
_FORMS = "Give a core file, or text with registers such as `PC: 0x08000123`. Raw RAM goes in `ram`."
_OTHER_BUILD = "If the dump is from another build, places and variables are wrong."


def build_of(program: Program) -> str:
    """The same for a stripped copy, since it loads the same."""
    return hashlib.sha256(b"".join(segment.data for segment in program.segments)).hexdigest()


def read_dump(name: str, data: bytes, program: Program, ram: list[Segment]) -> Dump:
    if data.startswith(MAGIC):
        dump = Dump(name, _checked(name, read_core(name, data), program))
        dump.core.memory += ram
    else:
        dump = _printed(name, data, program, ram)
    if not dump.core.extras.build:
        dump.notes += _doubts(dump, program)
    return dump


def _checked(name: str, core: Core, program: Program) -> Core:
    if core.architecture != program.architecture:
        raise InvalidArgument(
            f"{name} is from a {core.architecture}, and {program.path.name} is for a "
            f"{program.architecture}.",
            "Give the program that was running.",
        )
    if core.extras.build not in (None, build_of(program)):
        raise InvalidArgument(
            f"{name} is from another build than {program.path.name}.",
            "Give the build that was running.",
        )
    return core


def _printed(name: str, data: bytes, program: Program, ram: list[Segment]) -> Dump:
    if program.architecture == "xtensa":
        raise Unsupported("Xtensa's printouts cannot be read.", "Give a core file.")
    text, is_arm = decode_text(data)[-_LONGEST_TEXT:], program.architecture == "cortex-m"
    if not (found := read_printouts(text, (arm_reports if is_arm else riscv_reports).SPELLINGS)):
        place = "pc" if is_arm else "mepc or pc"
        raise InvalidArgument(
            f"{name} gives no {place}: it is truncated, or no dump of a {program.architecture}.",
            _FORMS,
        )
    printout, word_size = found[-1], ARCHITECTURES[program.architecture].word_size
    printed = arm_reports.with_whole_status(printout.registers)
    if wide := next((n for n, value in printed.items() if value >> 8 * word_size), None):
        raise InvalidArgument(
            f"In {name}, {wide} is too large for a {program.architecture}.",
            "Print the registers in hex.",
        )
    names = ARCHITECTURES[program.architecture].core_registers
    registers = {n: printed[n] for n in names if n in printed}
    system = {n: value for n, value in printed.items() if n not in names}
    memory = ram or contiguous(printout.memory)
    dump = Dump(name, Core(program.architecture, registers, memory, Extras(system=system)))
    if len(found) > 1:
        dump.notes.append(f"{name} holds {len(found)} printouts. This is the last.")
    if printout.is_followed:
        dump.notes.append(f"{name} is truncated in a later printout. This is the one before.")
    if printout.cut:
        dump.notes.append(f"{name} is truncated in the value of {printout.cut}, so that is lost.")
    (_read_arm if is_arm else _read_riscv)(dump, printout)
    dump.is_panic = any(_PANIC.search(line) for line in printout.lines) or (
        not dump.fault and follows_system_call(program, registers["pc"])
    )
    is_in_handler = active_exception(registers) in FAULT_EXCEPTIONS if is_arm else "pc" in printed
    has_status = bool({"cfsr", "mcause"} & system.keys())
    if not (dump.fault or dump.is_panic or is_in_handler or has_status or ram):
        dump.fault = FaultState("unknown", registers, in_handler=False)
    if dump.fault and not dump.fault.decoded:
        status = "CFSR" if is_arm else "mcause"
        dump.notes += [f"{name} gives no {status}, so the fault's reason is unknown."] * (
            status.lower() not in system
        )
    if missing := [n for n in names if n not in registers and n != "zero"]:
        dump.notes.append(f"{name} does not give {', '.join(missing)}.")
    if not ram:
        held = "only the memory that it lists" if memory else "no memory"
        dump.notes.append(f"{name} holds {held}, so variables are missing. Add `ram` if you can.")
    return dump


def follows_system_call(program: Program, pc: int) -> bool:
    """A kernel that prints the registers there has been asked to give up."""
    code = program.loaded(pc - 2, 2) if program.architecture == "cortex-m" else None
    return bool(code and ARCHITECTURES["cortex-m"].decode(code, pc - 2).text.startswith("svc"))


def _read_arm(dump: Dump, printout: Printout) -> None:
    registers, system = dump.core.registers, dump.core.extras.system
    registers["pc"] &= ~1
    if active_exception(registers) in FAULT_EXCEPTIONS:
        return  # a debugger's listing, from within the handler
    dump.fault = arm_reports.reported_fault(registers, system, printout.lines)
    padding = 4 if registers.get("xpsr", 0) & PADDED else 0
    code = system.get("exc_return", 0)
    size = ExceptionReturn(code).frame_size if is_exception_return(code) else BASIC_FRAME
    # What handlers print as a stack pointer is often the address of the exception frame.
    stacked = b"".join(registers.get(name, 0).to_bytes(4, "little") for name in ("lr", "pc"))
    for start in filter(None, (registers.get("sp"), system.get("psp"), system.get("msp"))):
        if any(d[start + 20 - at :][:8] == stacked for at, d in dump.core.memory if at <= start):
            registers["sp"] = start + size + padding
            return
    is_overflow = dump.fault and dump.fault.kind == "stack_overflow"
    if "sp" not in registers and printout.stack_start and not is_overflow:
        registers["sp"] = printout.stack_start + padding


def _read_riscv(dump: Dump, printout: Printout) -> None:
    registers, system = dump.core.registers, dump.core.extras.system
    registers["zero"] = 0
    if "mepc" in system and registers.get("pc", system["mepc"]) != system["mepc"]:
        return  # a debugger's listing, from within the handler or long after it
    registers["pc"] = system.get("mepc", registers.get("pc", 0))
    word_size = ARCHITECTURES[dump.core.architecture].word_size
    dump.fault = riscv_reports.reported_fault(registers, system, word_size)


def _doubts(dump: Dump, program: Program) -> list[str]:
    """A dump that does not name its build can still disagree with the program."""
    name, registers = program.path.name, dump.core.registers
    for address, data in dump.core.memory:
        for span in program.read_only:
            start, stop = max(address, span.start), min(address + len(data), span.stop)
            ours = program.loaded(start, stop - start) if start < stop else None
            if ours and not data.startswith(ours, start - address):
                return [f"The dump's code at {start:#x} differs from {name}'s. {_OTHER_BUILD}"]
    if dump.fault and dump.fault.is_frame_lost:
        return []
    architecture, pc = ARCHITECTURES[program.architecture], registers["pc"]
    link = registers.get("lr", registers.get("ra"))
    calls = (
        architecture.decode(code, link // 2 * 2 - size)
        for size in (2, 4)
        if link and (code := program.loaded(link // 2 * 2 - size, size))
    )
    ends = [call.end for call in calls if call.kind == "call"]
    is_link_sound = link is not None and link // 2 * 2 in ends
    # A function may keep anything in it, and a kernel starts a task with a function's address.
    owner = program.symbols.at(link) if link and link % 2 == ("lr" in registers) else None
    is_in_code = link and owner and owner.kind == "function" and owner.address != link & ~1
    if link and is_in_code and not is_link_sound:
        return [f"The return address {link:#x} follows no call in {name}. {_OTHER_BUILD}"]
    if not (program.loaded(pc, 1) or program.symbols.at(pc) or is_link_sound):
        return [f"{name} has no code at {pc:#x}: the core jumped astray. {_OTHER_BUILD}"]
    fault, code = dump.fault, program.loaded(pc, 4)
    if fault and code and fault.address not in (None, pc) and not _accesses(program, code, pc):
        return [f"The instruction at {pc:#x} in {name} accesses no memory. {_OTHER_BUILD}"]
    return []


def _accesses(program: Program, code: bytes, pc: int) -> bool:
    text = ARCHITECTURES[program.architecture].decode(code, pc).text
    return bool(re.search(r"[\[({]", text))
