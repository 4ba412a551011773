"""Proves that a core is in a loop that it can never leave, and that changes nothing."""

import re

from unconcealer.arch.cortex_m import nvic
from unconcealer.arch.cortex_m.exceptions import active_exception
from unconcealer.arch.riscv.privilege import masks_interrupts
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Cell
from unconcealer.core.history import Spin
from unconcealer.core.target import Machine, Sample, Target, Trace, Trap

_LONGEST = 64  # instructions
_SYSTICK, _HARD_FAULT, _NMI = 15, 3, 2
# These see or keep state that is in neither the core's registers nor memory.
_HIDDEN_STATE = re.compile(r"v|f|ms|mr|csr|rd|wf|cps|bkpt|svc|ebreak|ecall|ldrex|ldaex|lr\.")


async def endless_spin(context: ProgramContext, machine: Target) -> Spin | None:
    """It steps the machine. Each turn is the same, as the registers repeat and memory stays."""
    first = registers = await machine.read_registers()
    path, touches = list[int](), set[Trap]()
    if await _can_be_interrupted(context, machine):
        return None
    while len(path) < _LONGEST:
        code = await machine.read_memory(registers["pc"], 4)
        if _HIDDEN_STATE.match(context.architecture.decode(code, registers["pc"]).text):
            return None
        await machine.step()
        sample, registers = Sample(0, registers, code), await machine.read_registers()
        step, *exceptions = context.architecture.interpret(Trace([sample], registers))
        if exceptions or any(isinstance(flow.target, Cell) for flow in step.flows):
            return None
        if not all(context.board.region_at(cell.address) for cell in step.cells):
            return None
        path.append(step.pc)
        touches |= {
            Trap("execute", step.pc),
            *(Trap("read", c.address, c.size) for c in step.cells),
        }
        if registers == first:
            return Spin(tuple(path), frozenset(touches))
    return None


async def _can_be_interrupted(context: ProgramContext, machine: Machine) -> bool:
    system = await machine.read_system_registers()
    if context.architecture.name != "cortex-m":
        is_masked = "priv" in system and masks_interrupts(system)
        return not is_masked and system.get("mie") != 0
    is_urgent = active_exception(await machine.read_registers()) in (_NMI, _HARD_FAULT)
    if system["primask"] or system["faultmask"] or is_urgent:
        return False
    sources = (await nvic.describe(machine, context)).sources
    return any(source.enabled and (source.number or 0) >= _SYSTICK for source in sources)
