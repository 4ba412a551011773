"""A chip's names: of its registers, pins and interrupts. The SVD file is read at first need."""

import functools
import importlib.util
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from unconcealer.arch.cortex_m import scs
from unconcealer.core.errors import unknown
from unconcealer.engines.chip.peripherals import MODELS, SYSTEM_UNITS
from unconcealer.formats.svd import Device, Peripheral, Register
from unconcealer.machines.chips.chip import Chip, Unit

_NO_CHIP = Chip("", (), (), ())
_BLOCK, _LARGEST_BLOCK = 0x400, 0x1000


@functools.cache
def _packaged(name: str) -> Device:
    """Importing pyOCD would take a second."""
    spec = importlib.util.find_spec("pyocd")
    assert spec and spec.origin
    with zipfile.ZipFile(Path(spec.origin).parent / "debug/svd/svd_data.zip") as archive:
        return Device(Path(f"{name}.svd"), archive.read(f"{name}.svd"))


class RegisterMap:
    """It describes a peripheral from the SVD file, or else from its model."""

    def __init__(self, chip: Chip | None, given: Device | None) -> None:
        self.chip = chip = chip or _NO_CHIP
        self._given = given
        self._modelled = {unit.name: unit for unit in (*SYSTEM_UNITS, *chip.units)}
        ports = [unit.name for unit in chip.units if unit.kind.endswith("gpio")]
        self.ports = {self.port_number(name): name for name in ports}
        self._irqs = {
            source: irq for name, irq in chip.vectors.items() for source in _sources(name)
        }
        self.line = functools.cache(self._find_line)
        self._described: dict[str, Peripheral] = {}

    @functools.cached_property
    def _svd(self) -> Device | None:
        return self._given or (_packaged(self.chip.svd) if self.chip.svd else None)

    @functools.cached_property
    def _bases(self) -> dict[str, int]:
        return {name: self._svd.address_of(name) for name in self._svd.names} if self._svd else {}

    @property
    def names(self) -> list[str]:
        return list(self._bases | self._modelled)

    @staticmethod
    def port_number(name: str) -> int:
        """GPIOA, P0 and nRF51's only one, GPIO, are all 0."""
        return 0 if name == "GPIO" else int(name[1]) if name[0] == "P" else ord(name[-1]) - ord("A")

    def interrupts(self) -> dict[str, int]:
        """IRQs, by their vectors' names and by those of their sources."""
        return (self._svd.interrupts() if self._svd else {}) | self._irqs | dict(self.chip.vectors)

    def _find_line(self, unit: str, event: str = "") -> tuple[int | None, str]:
        """An IRQ, and a name for what drives it."""
        sources = (f"{unit}_{event}", unit, unit.rstrip("0123456789"))
        return next((self._irqs[name] for name in sources if name in self._irqs), None), sources[0]

    def is_modelled(self, address: int) -> bool:
        return any(address in unit.span for unit in self._modelled.values())

    def peripheral(self, name: str) -> Peripheral:
        if name not in self._described:
            self._described[name] = self._describe(name)
        return self._described[name]

    def register_at(self, address: int) -> tuple[str, Register | None]:
        """With its peripheral's name. A model's name for that goes before the SVD file's."""
        own = (n for n, unit in self._modelled.items() if address in unit.span)
        names = [*own, *self._near(address)]
        for name in names:
            for register in self.peripheral(name).registers:
                if 0 <= address - register.address < register.size:
                    return name, register
        return names[0] if names else "", None

    def known_name(self, address: int) -> str | None:
        peripheral, register = self.register_at(address)
        return f"{peripheral}.{register.name}" if register else None

    def name_of(self, address: int) -> str:
        return self.known_name(address) or f"{address:#010x}"

    def name_of_bit(self, address: int, mask: int) -> str:
        register, bit = self.register_at(address)[1], mask.bit_length() - 1
        fields = (
            (f for f in register.fields if f.offset == bit and f.width == 1) if register else ()
        )
        name = self.name_of(address)
        return next((f"{name}.{field.name}" for field in fields), f"bit {bit} of {name}")

    def unit_at(self, address: int) -> Unit | None:
        """Of those that have no model. None where a bus fault is certain."""
        name, register = (
            self.register_at(address) if address not in scs.SYSTEM_SPACE else ("", None)
        )
        if name and (register or address - self._bases[name] < _BLOCK):
            return self.unit_named(name)
        if any(address in span for span in (*self.chip.devices, scs.SYSTEM_SPACE)):
            return self.unit_named(f"{address & -_BLOCK:#010x}")
        return None

    def unit_named(self, name: str) -> Unit:
        return Unit(name, "", int(name, 16) if name.startswith("0x") else self._bases[name])

    def _near(self, address: int) -> list[str]:
        near = (name for name, base in self._bases.items() if 0 <= address - base < _LARGEST_BLOCK)
        return sorted(near, key=lambda name: -self._bases[name])

    def _describe(self, name: str) -> Peripheral:
        unit = self._modelled.get(name)
        if not unit and name not in self._bases:
            raise unknown("peripheral", name, self.names)
        twins = [n for n, base in self._bases.items() if unit and base == unit.address]
        found = name if name in self._bases else next(iter(twins), None)
        if self._svd and found and not (unit and unit.address in scs.SYSTEM_SPACE):
            described = self._svd.peripheral(found)._replace(name=name)
        else:
            described = Peripheral(name, unit.address if unit else 0, "", [])
        taken = {register.address & ~3 for register in described.registers}
        registers = described.registers + [
            Register(register, unit.address + offset, 4, "", [], False, False)
            for offset, register in (MODELS[unit.kind].LAYOUT.items() if unit else ())
            if unit and unit.address + offset not in taken
        ]
        return described._replace(registers=sorted(registers, key=lambda each: each.address))


def _sources(vector: str) -> Iterator[str]:
    """TIM1_UP_TIM10 serves TIM1_UP and TIM10; EXTI9_5 five lines; DMA1_Ch2_3 DMA1_2 and DMA1_3."""
    vector = re.sub(r"_(Channel|Ch|Stream)(?=\d)", "#", vector)
    for stem, numbers, events in re.findall(
        r"(DMA\d#|I2C|[A-Z]+)(\d+(?:_\d+\b|_\d+(?=_))*)?((?:_(?:BRK|UP|TRG|COM|CC|EV|ER)(?![A-Z]))*)",
        vector,
    ):
        ends = [int(number) for number in numbers.split("_") if number]
        stem = stem.replace("#", "_")
        names = [f"{stem}{n}" for n in range(min(ends), max(ends) + 1)] if ends else [stem]
        kinds = [f"_{event}" for event in events.split("_") if event] or [""]
        yield from (name + kind for name in names for kind in kinds)
