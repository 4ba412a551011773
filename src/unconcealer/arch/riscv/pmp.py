"""Physical memory protection."""

from unconcealer.arch.riscv.privilege import is_in_machine_mode
from unconcealer.core.context import ProgramContext
from unconcealer.core.firmware import FirmwareMachine
from unconcealer.core.processor import ProtectedRegion, Protection, permissions

_ENTRIES = 16
_MODES = ("OFF", "TOR", "NA4", "NAPOT")
_LOCKED = 0x80


async def describe(machine: FirmwareMachine, context: ProgramContext) -> Protection:
    word = context.architecture.word_size
    names = [f"pmpcfg{number}" for number in range(0, _ENTRIES // 4, word // 4)]
    csrs = await machine.read_named_registers([*names, *(f"pmpaddr{n}" for n in range(_ENTRIES))])
    configurations = b"".join(csrs.get(name, 0).to_bytes(word, "little") for name in names)
    address_bits = 34 if word == 4 else 56
    regions, previous = [], 0
    for number, configuration in enumerate(configurations):
        address = csrs.get(f"pmpaddr{number}", 0) & (1 << address_bits - 2) - 1
        mode = _MODES[configuration >> 3 & 3]
        base, size = _extent(mode, address, previous)
        previous = address
        if configuration:
            regions.append(
                ProtectedRegion(
                    number=number,
                    base=context.hex(base),
                    size=min(size, 1 << address_bits),
                    permissions=permissions(*(configuration & bit for bit in (1, 2, 4))),
                    enabled=mode != "OFF",
                    attributes={"mode": mode, "locked": bool(configuration & _LOCKED)},
                )
            )
    csrs = await machine.read_system_registers()
    return Protection(
        enabled=any(region.enabled for region in regions),
        default_permissions="rwx" if is_in_machine_mode(csrs) else "---",
        regions=regions,
        notes=[
            "The lowest entry that matches decides. Only locked entries bind machine mode; "
            "other modes have no access outside the entries."
        ],
    )


def _extent(mode: str, address: int, previous: int) -> tuple[int, int]:
    if mode == "TOR":
        return previous << 2, max(0, address - previous) << 2
    if mode == "NAPOT":
        span = address ^ (address + 1)
        return (address & ~span) << 2, (span + 1) << 2
    return address << 2, 4 if mode == "NA4" else 0
