"""The interrupts that a Cortex-M has handlers for, and what stands in each one's way."""

import struct
from itertools import islice

from unconcealer.arch.cortex_m import nvic, scs
from unconcealer.arch.cortex_m.exceptions import FIRST_IRQ, exception_name
from unconcealer.arch.model import InterruptLine
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.target import Machine, read_integer

_SYSTICK, _MOST_VECTORS = 15, 256
_SYSTICK_REGISTERS = range(0xE000E010, 0xE000E01C)
_ENABLES = range(0xE000E100, 0xE000E1C0)  # those that set, and those that clear


async def interrupt_lines(machine: Machine, context: ProgramContext) -> list[InterruptLine]:
    system = await machine.read_system_registers()
    sources = {s.number: s for s in (await nvic.describe(machine, context)).sources}
    control, reload = [await read_integer(machine, at, 4) for at in _SYSTICK_REGISTERS[:8:4]]
    is_counting, lines = bool(control & 1 and reload), []
    # The reload value has only 24 bits, so one that is too large may come out as zero.
    tick_controls = _SYSTICK_REGISTERS[4:8] if control & 1 and not reload else _SYSTICK_REGISTERS
    active = [source.priority or 0 for source in sources.values() if source.active]
    for number, handler in (await _handlers(machine, context, system["vtor"])).items():
        source, is_tick = sources.get(number), number == _SYSTICK
        priority = (source.priority or 0) if source else 0
        own_priority = (
            scs.SYSTEM_PRIORITIES[-1:] if is_tick else scs.NVIC_PRIORITIES[number - FIRST_IRQ :][:1]
        )
        lines.append(
            InterruptLine(
                exception_name(number),
                handler,
                is_enabled=bool(source and source.enabled and (is_counting or not is_tick)),
                is_masked=bool(
                    system["primask"] or system["faultmask"] or 0 < system["basepri"] <= priority
                ),
                is_pending=bool(source and source.pending),
                is_timer=is_tick,
                controls=(tick_controls if is_tick else _ENABLES,),
                priority=own_priority,
                stopped_counter=_SYSTICK_REGISTERS if is_tick and not is_counting else range(0),
                is_outranked=any(priority >= other for other in active),
                enable_bit=-1 if is_tick else 1 << number - FIRST_IRQ,
                number=number,
            )
        )
    return lines


async def _handlers(machine: Machine, context: ProgramContext, table: int) -> dict[int, int]:
    """By exception number. The table ends where a word is neither empty nor code's address."""
    try:
        words = await machine.read_memory(table, 4 * _MOST_VECTORS)
    except MemoryFault:
        return {}
    handlers = {}
    for number, (vector,) in islice(enumerate(struct.iter_unpack("<I", words)), _SYSTICK, None):
        if vector & 1 and context.board.region_at(vector):
            handlers[number] = vector - 1
        elif vector:
            break
    return handlers
