"""Names and the addresses that they stand for."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple


class Symbol(NamedTuple):
    name: str
    address: int
    size: int = 0
    kind: Literal["function", "object", "label", "constant"] = "label"

    def covers(self, address: int) -> bool:
        return self.address <= address < self.address + max(self.size, 1)


class SymbolTable:
    """Of several symbols with one name or one place, the first given wins."""

    def __init__(
        self, symbols: Iterable[Symbol] = (), aliases: Iterable[tuple[str, Symbol]] = ()
    ) -> None:
        self._aliases = {_squeezed(name): symbol for name, symbol in aliases}
        self._all = list(symbols)
        self._by_name = {symbol.name: symbol for symbol in reversed(self._all)}
        placed = [symbol for symbol in reversed(self._all) if symbol.kind != "constant"]
        self._placed = sorted(placed, key=lambda symbol: (symbol.address, symbol.kind != "label"))
        self._addresses = [symbol.address for symbol in self._placed]

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def named(self, name: str) -> Symbol | None:
        return self._by_name.get(name) or self._aliases.get(_squeezed(name))

    @property
    def has_cplusplus(self) -> bool:
        return bool(self._aliases)

    def matching(self, name: str) -> list[Symbol]:
        """In C++, a name stands for all its overloads and instances, and may leave out scopes."""
        first = self.named(name)
        if not self._aliases or (first and first.name != name):
            return [first] if first else []
        wanted = _squeezed(name)
        tail = "" if first else f"::{wanted}"
        found = {
            symbol.address: symbol
            for alias, symbol in self._aliases.items()
            for text in (alias, _squeezed(symbol.name), symbol.name.partition("<")[0])
            if text == wanted or (tail and text.endswith(tail))
        }
        return list((({first.address: first} if first else {}) | found).values())

    def at(self, address: int) -> Symbol | None:
        """The function or object that holds the address, else the label that does."""
        end = bisect_right(self._addresses, address)
        label = None
        for index in reversed(range(end)):
            symbol = self._placed[index]
            if symbol.kind != "label" and symbol.size:
                return symbol if symbol.covers(address) else label
            if label is None and symbol.covers(address):
                label = symbol
            if end - index > 200:  # no routine holds that many labels
                break
        return label


def _squeezed(name: str) -> str:
    return name.replace(" ", "").replace("(void)", "()")
