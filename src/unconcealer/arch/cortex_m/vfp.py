"""The floating-point instructions that touch no memory. A double register is two single ones."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from unconcealer.arch.semantics import Assign, Formula, Meaning, signed

SINGLES = tuple(f"s{number}" for number in range(32))

_NUMBER = re.compile(r"#(\S+)")
_ACCUMULATES = re.compile(r"v(?:n?ml|fn?m)[as]")
_RESULTS: dict[str, Callable[..., np.floating]] = {
    "vadd": np.add,
    "vsub": np.subtract,
    "vmul": np.multiply,
    "vdiv": np.divide,
    "vneg": np.negative,
    "vabs": np.abs,
    "vsqrt": np.sqrt,
    "vnmul": lambda a, b: -(a * b),
    "vmla": lambda total, a, b: total + a * b,
    "vmls": lambda total, a, b: total - a * b,
    # These are fused: a double holds their product unrounded.
    "vfma": lambda total, a, b: total + np.float64(a) * b,
    "vfms": lambda total, a, b: total - np.float64(a) * b,
    "vfnms": lambda total, a, b: np.float64(a) * b - total,
}
_CONVERSIONS: dict[str, Formula] = {
    "vcvt.f32.s32": lambda word: _bits(signed(word, 32)),
    "vcvt.f32.u32": lambda word: _bits(word),
    "vcvt.s32.f32": lambda word: _whole(word, -(1 << 31), (1 << 31) - 1),
    "vcvt.u32.f32": lambda word: _whole(word, 0, (1 << 32) - 1),
}


def singles(registers: Iterable[str]) -> tuple[str, ...]:
    """With each double register's halves in its place, the low one first."""
    return tuple(
        half
        for name in registers
        for half in (SINGLES[2 * int(name[1:]) :][:2] or (name,) if name[0] == "d" else (name,))
    )


def meaning(mnemonic: str, registers: tuple[str, ...], operands: str) -> Meaning:
    name, is_single = mnemonic.split(".")[0], mnemonic.endswith(".f32")
    if name in ("vcmp", "vcmpe"):
        formula = _order if is_single else None
        return Meaning((Assign("fpscr", "compare", singles(registers), formula=formula),))
    if name == "vmrs" and not registers:
        return Meaning((Assign("flags", "compare", ("fpscr",), formula=int),))
    if name == "vmsr" or not registers:
        return Meaning()
    if name == "vmov":
        return _move(registers, operands)
    targets = singles(registers[:1])
    sources = singles(registers if _ACCUMULATES.fullmatch(name) else registers[1:])
    sources += ("flags",) * name.startswith("vsel")
    formula = None if "#" in operands else _CONVERSIONS.get(mnemonic)
    if is_single and name in _RESULTS:
        formula = _on_bits(_RESULTS[name])
    return Meaning(tuple(Assign(to, "compute", sources, formula=formula) for to in targets))


def _move(registers: tuple[str, ...], operands: str) -> Meaning:
    names = singles(registers)
    if number := _NUMBER.search(operands):
        words = np.array([float(number[1])], f"<f{4 * len(names)}").view("<u4").tolist()
        return Meaning(tuple(Assign(n, "add", (), w) for n, w in zip(names, words, strict=True)))
    if element := re.search(r"d(\d+)\[(\d)\]", operands):
        half = SINGLES[(2 * int(element[1]) + int(element[2])) % len(SINGLES)]
        names = tuple(half if name[0] == "d" else name for name in registers)
    pairs = zip(names[: len(names) // 2], names[len(names) // 2 :], strict=False)
    return Meaning(tuple(Assign(target, "copy", (source,)) for target, source in pairs))


def _number(word: int) -> np.floating:
    return np.uint32(word).view(np.float32)


def _bits(number: float | np.floating) -> int:
    return int(np.float32(number).view(np.uint32))


def _on_bits(operation: Callable[..., np.floating]) -> Formula:
    def formula(*words: int) -> int:
        with np.errstate(all="ignore"):
            result = operation(*map(_number, words))
            return _bits(np.nan if np.isnan(result) else result)  # the host's NaN may be negative

    return formula


def _whole(word: int, lowest: int, highest: int) -> int:
    number = float(_number(word))
    return 0 if np.isnan(number) else int(min(max(number, lowest), highest))


def _order(first: int, second: int = 0) -> int:
    """As N, Z, C and V."""
    a, b = _number(first), _number(second)
    return 0b0110 if a == b else 0b1000 if a < b else 0b0010 if a > b else 0b0011
