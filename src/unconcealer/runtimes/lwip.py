"""lwIP's heap and its pools."""

from unconcealer.core.program import Program
from unconcealer.formats.abis import ABIS
from unconcealer.runtimes.libc import Contract

_HEAP = {
    "mem_malloc": Contract((0,)),
    "mem_calloc": Contract((0, 1), clears=True),
    "mem_trim": Contract((1,), releases=0),
    "mem_free": Contract(releases=0),
}


def allocators(program: Program) -> dict[str, Contract]:
    """Empty if some calls of them would not be seen, as after link-time optimisation."""
    if not (table := program.symbols.named("memp_pools")):
        return {}
    sizes = _block_sizes(program, range(table.address, table.address + table.size))
    outer = ("mem_malloc", "mem_free", "memp_malloc", "memp_free")
    if not sizes or not all(_has_one_body(program, name) for name in outer):
        return {}
    return _HEAP | {"memp_malloc": Contract(sizes_by_pool=sizes), "memp_free": Contract(releases=1)}


def _block_sizes(program: Program, table: range) -> tuple[int, ...]:
    def number(address: int, size: int) -> int:
        return int.from_bytes(program.loaded(address, size) or b"", "little")

    if not (size := program.debug.members_of(table.start).get("size")):
        return ()
    word = ABIS[program.architecture].word_size
    return tuple(number(number(at, word) + size.address, size.size) for at in table[::word])


def _has_one_body(program: Program, name: str) -> bool:
    bodies = [s for s in program.symbols if s.name.partition(".")[0] == name]
    is_cloned = any(".constprop" in s.name or ".isra" in s.name for s in bodies)
    callers = program.debug.inlined_copies(name, [s.address for s in bodies])
    functions = (program.symbols.at(address) for address in callers)
    return not is_cloned and all(f and f.name.startswith(("mem_", "memp_")) for f in functions)
