"""Runs a Commodore's program again with patches, to read a variable where a probe says."""

from collections.abc import Mapping
from dataclasses import dataclass

from unconcealer.core.errors import Unsupported
from unconcealer.core.rerun import Outcome, Probe
from unconcealer.core.target import Scratch, Trap


@dataclass
class CommodoreRerun:
    """Its outcomes cover no code: to trace a run in VICE takes many times as long as the run."""

    machine: Scratch
    initial_state: bytes

    async def __call__(
        self, patches: Mapping[int, bytes], limit: int, probe: Probe | None = None
    ) -> Outcome:
        if not probe:
            raise Unsupported("On a Commodore, a rerun can show only a variable's value.")
        machine = self.machine
        await machine.restore(self.initial_state)
        for address, code in patches.items():
            await machine.write_memory(address, code)
        traps = frozenset({Trap("execute", probe.pc)})
        halt = await machine.play(await machine.time() + limit, traps)
        if halt.pc == probe.pc:
            value = await probe.read(machine)
            return Outcome("probe", 0, frozenset(), value)
        return Outcome("limit", 0, frozenset())
