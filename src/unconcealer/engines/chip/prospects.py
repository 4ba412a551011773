"""What a chip's peripherals will and will not do, if the program leaves them as they are."""

from unconcealer.arch.cortex_m.exceptions import FIRST_IRQ
from unconcealer.core.chip import Peripherals, Request, Setting, Stall
from unconcealer.engines.chip.machine import Machine
from unconcealer.engines.chip.peripherals.base import Peripheral, Source


def of(machine: Machine) -> Peripherals:
    units = [*machine.bus.units.values()]
    lines: dict[int, list[Source]] = {}
    for source in (source for unit in units for source in unit.sources()):
        if source.irq is not None:
            lines.setdefault(FIRST_IRQ + source.irq, []).append(source)
    silences, requests = dict[int, Setting](), dict[int, Request]()
    for number, sources in lines.items():
        if request := next((source.request for source in sources if source.request), None):
            requests[number] = request
        elif sources[0].silence and all(source.silence for source in sources):
            silences[number] = sources[0].silence
    biter = machine.bus.units.get(machine.reset_cause) if machine.wants_reset else None
    stalls = [stall for unit in units for stall in _stalls(unit)]
    buffers = [span for unit in units for span in unit.armed_buffers()]
    return Peripherals(stalls, silences, requests, biter.feeding() if biter else None, buffers)


def _stalls(unit: Peripheral) -> list[Stall]:
    """Not where the model is incomplete, or the user has had a say."""
    machine, found = unit.machine, []
    for register, bits, reason in unit.frozen():
        if reason and not unit.lacks(register):
            address = unit.address_of(register)
            if address not in machine.bus.fixed:
                name = machine.setup.register_map.name_of(address)
                found.append(Stall(name, address, bits, unit.unit.span, reason))
    return found
