"""What the C library's functions promise, and how to tell its code from the programmer's."""

import re
from functools import lru_cache
from typing import NamedTuple

from unconcealer.core.program import Extent


class Contract(NamedTuple):
    """What an allocator's function does. Arguments go by their positions."""

    size: tuple[int, ...] = ()
    """Those that multiply to the size of the block that it returns."""
    releases: int | None = None
    clears: bool = False
    fixed_size: int | None = None
    """For a pool, whose blocks are all alike."""
    size_in_pool: Extent | None = None
    """The member that holds their size, in the struct that its first argument points to."""
    sizes_by_pool: tuple[int, ...] = ()
    """For each of the pools that its first argument numbers."""
    result_at: int | None = None
    """The one that says where to store the block's address. It then returns 0 for success."""
    is_indirect: bool = False
    """Whether `releases` points to the block's address."""

    @property
    def allocates(self) -> bool:
        return bool(self.size or self.fixed_size or self.size_in_pool or self.sizes_by_pool)


STANDARD_ALLOCATORS = {
    "malloc": Contract((0,)),
    "calloc": Contract((0, 1), clears=True),
    "realloc": Contract((1,), releases=0),
    "memalign": Contract((1,)),
    "free": Contract(releases=0),
}
ALLOCATORS: dict[str, Contract] = {
    **STANDARD_ALLOCATORS,
    "aligned_alloc": STANDARD_ALLOCATORS["memalign"],
    # newlib's own calls go to these, which take its reentrancy structure first.
    **{
        f"_{name}_r": Contract(
            tuple(n + 1 for n in size), None if releases is None else releases + 1, clears
        )
        for name, (size, releases, clears, *_) in STANDARD_ALLOCATORS.items()
    },
}

ASSERTION_REPORTERS = (
    *("__assert_func", "__assert", "__assert_fail", "__assert_no_args", "__aeabi_assert", "abort"),
    *("__stack_chk_fail", "__chk_fail", "__cxa_pure_virtual", "std::terminate"),
)

FILE_ARGUMENT = {
    "__assert_func": 0,
    "__assert_fail": 1,
    "__aeabi_assert": 1,
    "assert_post_action": 0,
}
"""The line follows it. Several assertions may share one call, and only these tell them apart."""

STRINGS_SCANNED = {"strlen": 1, "strchr": 1, "strrchr": 1, "strcmp": 2, "strcat": 2}
"""How many of a routine's first arguments are strings that must end in a zero."""

_BULK_ROUTINE = re.compile(
    r"_*(?:aeabi_)?(?:mem(?:cpy|move|set|clr)\d?|w?st[rp][nl]?(?:cpy|cat)|bzero)(?:_chk)?"
)


@lru_cache(maxsize=4096)
def is_bulk_routine(function: str) -> bool:
    """Whether it writes where its first argument says, and as much as its caller does."""
    return bool(_BULK_ROUTINE.fullmatch(function))


def length_argument(function: str) -> int | None:
    """Of a bulk routine that is told how many bytes. Arm's own take that before the value."""
    if "aeabi_mems" in function or "memclr" in function or "bzero" in function:
        return 1
    return 2 if "mem" in function else None


def is_global_constructor(function: str) -> bool:
    return function.startswith(("_GLOBAL__", "__static_initialization", "__cxx_global_var_init"))
