"""Faults that come of how a Cortex-M was set up, and the writes that set it up so."""

from unconcealer.arch.cortex_m import scs
from unconcealer.arch.cortex_m.exceptions import FIRST_IRQ, exception_name
from unconcealer.arch.model import Configuration, Misconfiguration, Problem, Write
from unconcealer.core.architecture import FaultState

_MPU_REGIONS = range(0xE000ED9C, 0xE000EDBC)  # a base and its rights, and three aliases of them
_SVCALL, _PENDSV, _SYSTICK = 11, 14, 15
_TICKINT, _UNALIGN_TRP, _REGION_VALID = 1 << 1, 1 << 3, 1 << 4
_SPSEL, _THUMB = 1 << 1, 1 << 24
_TABLE_ALIGNMENT = 128


def explain(problem: Problem, fault: FaultState, setup: Configuration) -> Misconfiguration | None:
    exception = fault.registers.get("xpsr", 0) & 0x1FF
    match problem:
        case "coprocessor":
            step = _step(_last(setup, scs.CPACR))
            return Misconfiguration("fpu_disabled", step, "CPACR", "gives no access to the FPU")
        case "alignment":
            write = _last(setup, scs.CCR)
            if write and (write.value or 0) & _UNALIGN_TRP:
                trap = ("CCR.UNALIGN_TRP", "makes unaligned accesses fault")
                return Misconfiguration("unaligned_access", write.step, *trap, is_certain=False)
        case "protection":
            address = fault.pc if fault.address is None else fault.address
            return _protection(setup, address, is_v8="msplim" in fault.raw)
        case "stacking":
            switches = (w for w in setup.writes("control") if (w.value or 0) & _SPSEL)
            if (switch := next(switches, None)) and not setup.writes("psp"):
                consequence = "selects the process stack, whose pointer was never set"
                return Misconfiguration("bad_pointer", switch.step, "CONTROL", consequence)
        case "system_call":
            return _blocked_system_call(setup, exception)
        case "no_handler":
            return _missing_handler(setup, exception, fault)
        case "nested_switch":
            write = _last(setup, _priority_address(_PENDSV), 1)
            consequence = f"lets it switch tasks in the middle of {exception_name(exception)}"
            return Misconfiguration(
                "priority_misconfiguration", _step(write), "PendSV's priority", consequence
            )
    return None


def _last(setup: Configuration, address: int, size: int = 4) -> Write | None:
    return next(reversed(setup.stores(range(address, address + size))), None)


def _step(write: Write | None) -> int | None:
    return write.step if write else None


def _protection(setup: Configuration, address: int, is_v8: bool) -> Misconfiguration | None:
    """The highest region that covers an address decides it."""
    writes = setup.stores(range(scs.MPU_RNR, _MPU_REGIONS.stop))
    selected, bases, rights = 0, dict[int, int](), dict[int, Write]()
    for write in writes:
        alias, is_rights = divmod((write.address - _MPU_REGIONS.start) // 4, 2)
        value = write.value or 0
        if write.address == scs.MPU_RNR:
            selected = value
        elif not is_v8 and not is_rights and value & _REGION_VALID:
            selected = value & 0xF
        number = selected & ~3 | alias if is_v8 and alias > 0 else selected
        if write.address != scs.MPU_RNR and is_rights:
            rights[number] = write
        elif write.address != scs.MPU_RNR:
            bases[number] = value & ~31
    for number, write in sorted(rights.items(), reverse=True):
        if _covers(bases.get(number, 0), write.value or 0, address, is_v8):
            region = f"MPU region {number}"
            return Misconfiguration("protection_violation", write.step, region, "forbids this")
    if not (enabling := _last(setup, scs.MPU_CTRL)):
        return None
    consequence = "has no region that allows this"
    return Misconfiguration("protection_violation", enabling.step, "the MPU", consequence)


def _covers(base: int, rights: int, address: int, is_v8: bool) -> bool:
    if is_v8:
        return bool(rights & 1) and base <= address <= rights | 31
    size = 2 << (rights >> 1 & 31)
    offset = address - (base & -size)
    is_inside = bool(rights & 1) and 0 <= offset < size
    return is_inside and not (size >= 256 and rights >> 8 + 8 * offset // size & 1)


def _blocked_system_call(setup: Configuration, active: int) -> Misconfiguration:
    """An SVC faults unless its handler can run at once."""
    kind = "priority_misconfiguration"
    for mask in ("primask", "faultmask", "basepri")[: 2 if active else 3]:
        for write in setup.writes(mask)[-1:]:
            if write.value:
                return Misconfiguration(kind, write.step, mask.upper(), "keeps SVCall out")
    writes = (_last(setup, _priority_address(n), 1) for n in (active, _SVCALL) if active > 3)
    step = max((write.step for write in writes if write), default=None)
    consequence = f"keeps SVCall from pre-empting {exception_name(active)}, which calls it"
    return Misconfiguration(kind, step, "the priority", consequence)


def _priority_address(exception: int) -> int:
    if exception >= FIRST_IRQ:
        return scs.NVIC_PRIORITIES.start + exception - FIRST_IRQ
    return scs.SYSTEM_PRIORITIES.start + exception - 4


def bypassed_handler(setup: Configuration, exception: int) -> tuple[int, Misconfiguration] | None:
    """A jump through the second word of an aligned table starts another image."""
    moved = _last(setup, scs.VTOR)
    vector = setup.word((moved.value or 0) + 4 * exception) if moved else None
    for jump in setup.jumps():
        table = jump.address - 4
        own = setup.word(table + 4 * exception) if not table % _TABLE_ALIGNMENT else None
        is_image = own and own & 1 and own != vector and not (setup.word(table) or 1) % 4
        if own and is_image and (not moved or (moved.step < jump.step and moved.value != table)):
            consequence = f"does not point at the table of the image at {table:#x}, started here"
            return own - 1, Misconfiguration("bad_vector_table", jump.step, "VTOR", consequence)
    return None


def _missing_handler(
    setup: Configuration, exception: int, fault: FaultState
) -> Misconfiguration | None:
    if bypassed := bypassed_handler(setup, exception):
        return bypassed[1]
    name, moved = exception_name(exception), _last(setup, scs.VTOR)
    if moved and (table := moved.value or 0) % _TABLE_ALIGNMENT:
        consequence = f"is given {table:#x}, and drops its low bits: the table must be aligned"
        return Misconfiguration("bad_vector_table", moved.step, "VTOR", consequence)
    vector = setup.word((moved.value or 0) + 4 * exception) if moved else None
    if moved and (not vector or not vector & 1):
        consequence = f"points at a table with no handler for {name}"
        return Misconfiguration("bad_vector_table", moved.step, "VTOR", consequence)
    irq = exception - FIRST_IRQ
    if irq < 0 and exception != _SYSTICK:
        return None
    switch, bit = (
        (scs.NVIC_ISER + irq // 32 * 4, 1 << irq % 32) if irq >= 0 else (scs.SYST_CSR, _TICKINT)
    )
    for write in reversed(setup.stores(range(switch, switch + 4))):
        if (write.value or 0) & bit:
            if not fault.registers.get("xpsr", _THUMB) & _THUMB and setup.is_code(fault.pc):
                consequence = "is enabled, but its vector is even: does it lack `.thumb_func`?"
                return Misconfiguration("missing_thumb_bit", write.step, name, consequence, False)
            consequence = "is enabled, but the vector table has no handler for it"
            return Misconfiguration("unhandled_interrupt", write.step, name, consequence, False)
    return None
