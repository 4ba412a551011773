"""What RISC-V's integer instructions compute."""

from collections.abc import Callable, Sequence

from unconcealer.arch.semantics import Formula, signed


def _quotient(a: int, b: int) -> int:
    return -1 if not b else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


# Of two unsigned operands and their width.
_RESULTS: dict[str, Callable[[int, int, int], int]] = {
    "add": lambda a, b, bits: a + b,
    "sub": lambda a, b, bits: a - b,
    "and": lambda a, b, bits: a & b,
    "or": lambda a, b, bits: a | b,
    "xor": lambda a, b, bits: a ^ b,
    "sll": lambda a, b, bits: a << b % bits,
    "srl": lambda a, b, bits: a >> b % bits,
    "sra": lambda a, b, bits: signed(a, bits) >> b % bits,
    "slt": lambda a, b, bits: signed(a, bits) < signed(b, bits),
    "sltu": lambda a, b, bits: a < b,
    "mul": lambda a, b, bits: a * b,
    "mulh": lambda a, b, bits: signed(a, bits) * signed(b, bits) >> bits,
    "mulhu": lambda a, b, bits: a * b >> bits,
    "div": lambda a, b, bits: _quotient(signed(a, bits), signed(b, bits)),
    "divu": lambda a, b, bits: _quotient(a, b),
    "rem": lambda a, b, bits: a - b * _quotient(signed(a, bits), signed(b, bits)),
    "remu": lambda a, b, bits: a - b * _quotient(a, b),
    "neg": lambda a, b, bits: -a,
    "not": lambda a, b, bits: ~a,
    "seqz": lambda a, b, bits: not a,
    "snez": lambda a, b, bits: bool(a),
    "sltz": lambda a, b, bits: signed(a, bits) < 0,
    "sgtz": lambda a, b, bits: signed(a, bits) > 0,
    "sext.": lambda a, b, bits: a,
}
_EXACT = ("mul", "sub")  # their low bits are right without a cut, and the rest show an overflow


def formula(
    name: str, registers: Sequence[str], numbers: Sequence[int], width: int
) -> Formula | None:
    """It takes the values of the `registers` other than `zero`."""
    result = _RESULTS.get(name.removesuffix("w").replace("iu", "u").removesuffix("i"))
    result = result or _RESULTS.get(name.removesuffix("w"))
    if not result:
        return None
    bits = 32 if name.endswith("w") else width

    def apply(*values: int) -> int:
        given = iter(values)
        inputs = [0 if register == "zero" else next(given) for register in registers]
        if name in _EXACT:
            return result(inputs[0], inputs[1], bits)
        a, b, *_ = (value & (1 << bits) - 1 for value in (*inputs, *numbers, 0))
        return signed(result(a, b, bits), bits)

    return apply
