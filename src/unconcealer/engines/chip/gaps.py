"""What a chip's models leave out."""

from unconcealer.arch.cortex_m.exceptions import FIRST_IRQ
from unconcealer.core.chip import DeviceAccess
from unconcealer.engines.chip.machine import Machine
from unconcealer.engines.chip.peripherals.base import BusError
from unconcealer.engines.chip.peripherals.described import Described
from unconcealer.machines.chips.chip import GENERIC

_EXTERNAL_MEMORY = range(0x60000000, 0xE0000000)
_MEMORY_CONTROLLERS = range(0xA0000000, 0xA0002000)
_NEAR_NULL = 0x10000


def lacks(machine: Machine, address: int) -> bool:
    if machine.chip.region_at(address) or machine.bus.fixed.get(address & ~3, (0,))[0]:
        return False
    try:
        unit, register = machine.bus.look_up(address)
    except BusError:
        if machine.chip.family == GENERIC:
            return machine.chip.is_guessed and address >= _NEAR_NULL
        used = (unit.unit.address for unit in machine.bus.units.values())
        return address in _EXTERNAL_MEMORY and any(at in _MEMORY_CONTROLLERS for at in used)
    return unit.lacks(register)


def input_for(machine: Machine, address: int) -> str | None:
    unit, register = machine.bus.look_up(address)
    return unit.INPUTS.get(register)


def is_unanswered(machine: Machine, poll: DeviceAccess) -> bool:
    """A poll that succeeded is followed by one more, with another value."""
    log = (DeviceAccess(poll.peripheral, *row) for row in machine.bus.accesses[poll.peripheral])
    is_last = not any(a.time > poll.time and not a.is_store for a in log)
    return is_last and lacks(machine, poll.address)


def silent_interrupt(machine: Machine) -> str | None:
    used = [unit.unit.name for unit in machine.bus.in_use(Described)]
    stems = {name.partition("_")[0].rstrip("0123456789") for name in used} - {"", "ADC", "C"}
    for name, irq in machine.setup.register_map.interrupts().items() if stems else ():
        if machine.nvic.enabled >> FIRST_IRQ + irq & 1 and name.startswith(tuple(stems)):
            return name
    names = {irq: name for name, irq in machine.setup.register_map.interrupts().items()}
    lacking = (irq for unit in machine.bus.units.values() for irq in unit.lacking_interrupts())
    enabled = (
        irq for irq in lacking if irq in names and machine.nvic.enabled >> FIRST_IRQ + irq & 1
    )
    return next((names[irq] for irq in enabled), None)
