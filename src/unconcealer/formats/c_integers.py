"""C expressions over integers alone, which are common enough in conditions to deserve speed."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.target import Machine
from unconcealer.formats.infix import ARITHMETIC, COMPARISONS, Grammar

_C = Grammar(
    re.compile(r"\$?\w+|&&|\|\||[<>=!]=|<<|>>|\+\+|--|\S"),
    ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "+ -", "* / %"),
    prefixes=("-", "!"),
)
_CONSTANT = re.compile(r"(0x[0-9a-f]+|[1-9][0-9]*|0)(u?)")
_MOST_TERMS = 200  # they are evaluated by recursion


class Integer(NamedTuple):
    value: int
    size: int = 4
    is_signed: bool = True

    def wrapped(self) -> "Integer":
        bias = 256**self.size // 2 if self.is_signed else 0
        return self._replace(value=(self.value + bias) % 256**self.size - bias)


Term = Callable[[Machine], Awaitable[Integer]]


def compile_integers(text: str, look_up: Callable[[str], Term | None]) -> Term | None:
    """None if the expression is more than this module knows, or no expression at all."""
    try:
        items = list(_C.postfix(text))
    except InvalidArgument:
        return None
    if len(items) > _MOST_TERMS:
        return None
    terms: list[Term] = []
    for token, operands in items:
        if operands == 2:
            terms[-2:] = [_binary(token, *terms[-2:])]
        elif operands == 1:
            terms[-1] = _binary("-" if token == "-" else "==", _fixed(Integer(0)), terms[-1])
        elif term := look_up(token) or _constant(token):
            terms.append(term)
        else:
            return None
    return terms[0]


def _constant(token: str) -> Term | None:
    if not (match := _CONSTANT.fullmatch(token.lower())) or len(token) > 22:
        return None
    value, is_decimal = int(match[1], 0), not match[1].startswith("0x")
    signs = (False,) if match[2] else (True,) if is_decimal else (True, False)
    candidates = (Integer(value, size, is_signed) for size in (4, 8) for is_signed in signs)
    return next((_fixed(c) for c in candidates if c.wrapped() == c), None)


def _fixed(constant: Integer) -> Term:
    async def term(machine: Machine) -> Integer:
        return constant

    return term


def _binary(symbol: str, left: Term, right: Term) -> Term:
    async def term(machine: Machine) -> Integer:
        first = await left(machine)
        if symbol in ("&&", "||"):
            is_decided = bool(first.value) == (symbol == "||")
            return Integer(int(bool((first if is_decided else await right(machine)).value)))
        return _apply(symbol, first, await right(machine))

    return term


def _apply(symbol: str, first: Integer, second: Integer) -> Integer:
    size = max(4, first.size, second.size)
    is_signed = all(side.is_signed or side.size < size for side in (first, second))
    a, b = (Integer(side.value, size, is_signed).wrapped().value for side in (first, second))
    if symbol in COMPARISONS:
        return Integer(int(COMPARISONS[symbol](a, b)))
    if symbol in ARITHMETIC:
        return Integer(ARITHMETIC[symbol](a, b), size, is_signed).wrapped()
    if not b:
        raise InvalidArgument("Division by zero.")
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return Integer(quotient if symbol == "/" else a - quotient * b, size, is_signed).wrapped()
