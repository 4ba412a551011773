"""The parts that can be named, from modm-devices."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any

from unconcealer.core.board import Region
from unconcealer.core.errors import InvalidArgument, unknown
from unconcealer.machines.chips.chip import CHIP_ARCHITECTURES, Chip, Unit
from unconcealer.machines.chips.families import FAMILIES, Family

_GENERIC_HINT = "Run any other Cortex-M part as chip generic, with `cpu` and `svd`."
# The kinds that every part of a family has, whatever modm-devices calls them.
_ALWAYS = re.compile(r"RCC|PWR|FLASH|GPIO.?|EXTI|SYSCFG|AFIO|DMAMUX|DBG.*|P[01]")
_PIN_SETTERS = {  # the offsets of BSRR and BRR, or OUTSET and OUTCLR, and of what they change
    "gpio": dict.fromkeys((0x18, 0x1A, 0x28), 0x14),
    "f1-gpio": dict.fromkeys((0x10, 0x14), 0x0C),
    "nrf-gpio": dict.fromkeys((0x08, 0x0C), 0x04),
}
_NO_PERIPHERALS = {"core", "sys", "gpio", "fpu", "ficr", "uicr", "swi", "power", "irtim"}
_PARTS_OF_MODELS = {"uart", "uarte", "spi", "spim", "twi", "twim"}


@functools.cache
def parts() -> dict[str, tuple[str, str, str]]:
    """By name: the family, and the order code and file that modm-devices has."""
    index = json.loads(_resource("db.json").read_text())
    found: dict[str, tuple[str, str, str]] = {}
    for family in FAMILIES:
        for code, file in index[family].items():
            found.setdefault(_shown(code), (family, code, file))
    return found


def matching(pattern: str) -> list[str]:
    """An `x`, a `?` or a `*` stands for anything."""
    wanted = re.sub(r"[x?*]+", ".*", re.sub(r"[^a-z0-9?*]", "", pattern.lower()[:40]))
    return [name for name in parts() if re.search(wanted, name.lower())]


def chip_named(name: str) -> Chip:
    """A name may go on to give the package, or stop short of the size: it gets the largest."""
    typed = re.sub(r"[\s_-]", "", name.lower())
    typed = f"stm32{typed}" if re.match(r"[a-z]\d", typed) else typed
    if exact := next((part for part in parts() if typed.startswith(part.lower())), None):
        return chip_of(exact)
    if re.fullmatch(r"stm32[a-z]\d\w\w\w{0,2}", typed):
        start = re.compile(typed.replace("x", "."))
        if fitting := [part for part in parts() if start.match(part.lower())]:
            return chip_of(largest(fitting))
    if re.match(r"stm32[a-z][a-z\d]|nrf\d\d", typed) and not typed.startswith(tuple(FAMILIES)):
        families = ", ".join(map(_shown, FAMILIES))
        raise InvalidArgument(f"{name[:100]} is in none of: {families}.", _GENERIC_HINT)
    raise unknown("chip", name, parts(), f"See `unconcealer chips`. {_GENERIC_HINT}")


def largest(names: Iterable[str]) -> str:
    """STM32 names end in the letters for pins and for flash."""
    return max(names, key=lambda name: (name[-1].replace("Z", "B"), name[-2]))


@functools.cache
def chip_of(name: str) -> Chip:
    from modm_devices.parser import DeviceParser

    family_name, code, file = parts()[name]
    family, is_nordic = FAMILIES[family_name], name.startswith("nRF")
    devices = DeviceParser().parse(str(_resource(file))).get_devices()
    drivers = next(device for device in devices if device.partname == code).properties["driver"]
    core = next(driver for driver in drivers if driver["name"] == "core")
    memory, aliases = _memories(core["memory"], name)
    vectors = {vector["name"]: int(vector["position"]) for vector in core["vector"]}
    units = _units(family, drivers, vectors, 0x1000 if is_nordic else 0x400)
    modelled = {re.sub(r"\d+$", "", unit.name).lower() for unit in units} | _NO_PERIPHERALS
    modelled |= _PARTS_OF_MODELS if is_nordic else set()
    return Chip(
        name=name,
        architectures=CHIP_ARCHITECTURES,
        cpus=(core["type"],),
        memory=(*memory, *family.factory),
        boot=(memory[0].start,),
        mirror=aliases.get(0),
        queues_input=True,
        family=family_name,
        units=units,
        unmodelled=tuple(sorted({d["name"].upper() for d in drivers if d["name"] not in modelled})),
        pinless=_pinless(units, drivers),
        devices=family.devices,
        vectors=vectors,
        bit_setters={
            unit.address + offset: unit.address + output
            for unit in units
            for offset, output in _PIN_SETTERS.get(unit.kind, {}).items()
        },
        aliases=aliases,
        presets=_presets(family, memory, name),
        svd=next((svd for key, svd in family.svds.items() if re.search(key, code)), None),
        hertz=family.hertz,
        priority_bits=family.priority_bits,
        has_fpu="fpu" in core,
        has_bit_band=not is_nordic and not core["type"].startswith("cortex-m0"),
    )


def _resource(name: str) -> Any:
    return resources.files("modm_devices") / "resources" / "devices" / name


def _shown(code: str) -> str:
    return f"nRF{code[3:8]}" if code.startswith("nrf") else code[:11].upper()


def _memories(rows: list[dict[str, str]], part: str) -> tuple[list[Region], dict[int, int]]:
    """Flash comes first."""
    named = {row["name"]: (int(row["start"], 16), int(row["size"])) for row in rows}
    flash = Region("rom", *named.pop("flash"))
    regions, aliases = [flash], {}
    if flash.start:
        regions.append(Region("rom", 0, flash.size))
        aliases[0] = flash.start
    if "code" in named:
        aliases[named["code"][0]] = named["ram"][0]
    if part.startswith("STM32L4") and not part.startswith(("STM32L47", "STM32L48")):
        after_sram1 = sum(named["sram1"])
        named["sram2"], aliases[after_sram1] = (after_sram1, named["ccm"][1]), named["ccm"][0]
    for start, size in sorted(named.values()):
        last = regions[-1]
        is_next = last.kind == "ram" and last.start + last.size == start
        if is_next and not {start, last.start} & aliases.keys():
            regions[-1] = Region("ram", last.start, last.size + size)
        else:
            regions.append(Region("ram", start, size))
    return regions, aliases


def _units(
    family: Family, drivers: list[dict[str, Any]], vectors: Iterable[str], size: int
) -> tuple[Unit, ...]:
    present = set(_instances(drivers))
    if not any("DMA2" in vector for vector in vectors):  # modm-devices gives it to too many parts
        present.discard("DMA2")
    return tuple(
        u for u in family.all_units(size) if u.name in present or _ALWAYS.fullmatch(u.name)
    )


def _pinless(units: Iterable[Unit], drivers: list[dict[str, Any]]) -> frozenset[str]:
    pins = next(driver["gpio"] for driver in drivers if driver["name"] == "gpio")
    bonded = {pin["port"].upper() for pin in pins}
    ports = (unit.name for unit in units if re.fullmatch(r"GPIO.|P\d", unit.name))
    return frozenset(port for port in ports if port[-1] not in bonded)


def _instances(drivers: list[dict[str, Any]]) -> Iterator[str]:
    for driver in drivers:
        kind = driver["name"].upper()
        yield from (f"{kind}{number}" for number in driver.get("instance", [""]))


def _presets(family: Family, memory: list[Region], part: str) -> dict[int, int]:
    flash = memory[0].size
    if (at := family.flash_size_at) is not None:
        return {at & ~3: flash // 1024 << 8 * (at & 3)}
    ram = next(region.size for region in memory if region.start == 0x20000000)
    page = 1024 if part.startswith("nRF51") else 4096
    sizes = {0x10000010: page, 0x10000014: flash // page}
    if part.startswith("nRF51"):
        return sizes | {0x10000034: ram // 8192, 0x10000038: 8192}
    return sizes | {0x10000100: int(part[3:], 16), 0x1000010C: ram >> 10, 0x10000110: flash >> 10}
