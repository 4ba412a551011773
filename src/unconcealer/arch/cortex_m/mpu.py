"""The MPUs of v7-M (base and size) and v8-M (base and limit)."""

from unconcealer.core.processor import ProtectedRegion, Protection, permissions
from unconcealer.core.target import Registers

_ENABLE, _PRIVILEGED_DEFAULT = 1, 4
# By the AP field: what privileged code may do, and what unprivileged code may.
_V7_ACCESS = (
    ("", ""),
    ("rw", ""),
    ("rw", "r"),
    ("rw", "rw"),
    ("", ""),
    ("r", ""),
    *[("r", "r")] * 2,
)
_V8_ACCESS = (("rw", ""), ("rw", "rw"), ("r", ""), ("r", "r"))


def describe(rows: list[tuple[int, ...]], system: Registers) -> Protection:
    regions = [
        _v7_region(number, *row) if len(row) == 3 else _v8_region(number, row[0], row[1], system)
        for number, row in enumerate(rows)
        if any(row)
    ]
    is_enabled = bool(system["mpu_ctrl"] & _ENABLE)
    if not is_enabled:
        default, note = "rwx", "The MPU is off."
    elif system["mpu_ctrl"] & _PRIVILEGED_DEFAULT:
        default, note = "rwx", "Outside the regions, only privileged code has access."
    else:
        default, note = "---", "Outside the regions, no code has access."
    count = f"It has {len(rows)} regions; those never set are left out."
    return Protection(
        enabled=is_enabled,
        default_permissions=default,
        regions=regions,
        notes=[note, count] if rows else ["This core has no MPU."],
    )


def _v7_region(number: int, base: int, size: int, access: int) -> ProtectedRegion:
    privileged, unprivileged = _rights(_V7_ACCESS[access >> 8 & 7], access >> 12 & 1)
    return ProtectedRegion(
        number=number,
        base=f"{base & ~0x1F:#010x}",
        size=2 << (size >> 1 & 0x1F),
        permissions=privileged,
        enabled=bool(size & 1),
        attributes={
            "unprivileged": unprivileged,
            "execute_never": bool(access >> 12 & 1),
            "tex": f"{access >> 3 & 7:#x}",
            "shareable": bool(access & 4),
            "cacheable": bool(access & 2),
            "bufferable": bool(access & 1),
            "disabled_subregions": f"{size >> 8 & 0xFF:#04x}",
        },
    )


def _v8_region(number: int, rbar: int, rlar: int, system: Registers) -> ProtectedRegion:
    privileged, unprivileged = _rights(_V8_ACCESS[rbar >> 1 & 3], rbar & 1)
    index = rlar >> 1 & 7
    attributes: dict[str, str | bool] = {
        "unprivileged": unprivileged,
        "execute_never": bool(rbar & 1),
        "shareable": bool(rbar >> 3 & 3),
        "attribute_index": str(index),
    }
    if (mair := system.get(f"mair{index // 4}")) is not None:
        attributes["mair"] = f"{mair >> index % 4 * 8 & 0xFF:#04x}"
    return ProtectedRegion(
        number=number,
        base=f"{rbar & ~0x1F:#010x}",
        size=max(0, (rlar | 0x1F) + 1 - (rbar & ~0x1F)),
        permissions=privileged,
        enabled=bool(rlar & 1),
        attributes=attributes,
    )


def _rights(accesses: tuple[str, str], never_executes: int) -> list[str]:
    return [permissions(a, "w" in a, a and not never_executes) for a in accesses]
