"""C expressions over integers alone, which are common enough in conditions to deserve speed."""

import operator
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.target import Machine

_TOKEN = re.compile(r"\$?\w+|&&|\|\||[<>=!]=|<<|>>|\+\+|--|\S")
_CONSTANT = re.compile(r"(0x[0-9a-f]+|[1-9][0-9]*|0)(u?)")
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "+ -", "* / %")
    )
    for symbol in symbols.split()
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


class Integer(NamedTuple):
    value: int
    size: int = 4
    is_signed: bool = True

    def wrapped(self) -> "Integer":
        bias = 256**self.size // 2 if self.is_signed else 0
        return self._replace(value=(self.value + bias) % 256**self.size - bias)


Term = Callable[[Machine], Awaitable[Integer]]


class _Beyond(Exception):
    """The expression is more than this module knows, or no expression at all."""


def compile_integers(text: str, look_up: Callable[[str], Term | None]) -> Term | None:
    tokens = ["", *reversed(_TOKEN.findall(text))]

    def operand() -> Term:
        token = tokens.pop() if len(tokens) > 1 else ""
        if token in ("-", "!"):
            return _binary("-" if token == "-" else "==", _constant("0"), operand())
        if token == "(":
            inner = expression(0)
            if len(tokens) < 2 or tokens.pop() != ")":
                raise _Beyond
            return inner
        return look_up(token) or _constant(token)

    def expression(lowest: int) -> Term:
        left = operand()
        while _PRECEDENCE.get(tokens[-1], -1) >= lowest:
            symbol = tokens.pop()
            left = _binary(symbol, left, expression(_PRECEDENCE[symbol] + 1))
        return left

    try:
        term = expression(0) if len(tokens) < 200 else None
    except _Beyond:
        return None
    return term if len(tokens) == 1 else None


def _constant(token: str) -> Term:
    if not (match := _CONSTANT.fullmatch(token.lower())) or len(token) > 22:
        raise _Beyond
    value, is_decimal = int(match[1], 0), not match[1].startswith("0x")
    signs = (False,) if match[2] else (True,) if is_decimal else (True, False)
    candidates = (Integer(value, size, is_signed) for size in (4, 8) for is_signed in signs)
    if not (constant := next((c for c in candidates if c.wrapped() == c), None)):
        raise _Beyond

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
    if symbol in _COMPARISONS:
        return Integer(int(_COMPARISONS[symbol](a, b)))
    if symbol in _ARITHMETIC:
        return Integer(_ARITHMETIC[symbol](a, b), size, is_signed).wrapped()
    if not b:
        raise InvalidArgument("Division by zero.")
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return Integer(quotient if symbol == "/" else a - quotient * b, size, is_signed).wrapped()
