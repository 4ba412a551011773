"""Finds a program's own allocators by what they do.

One function returns a pointer that another was given earlier and kept; the program then fills the
block afresh, and wants nothing of what it held. A container, by contrast, gives its contents back.
"""

from collections import Counter
from collections.abc import Container
from itertools import pairwise

import numpy as np

from unconcealer.causes.run.calls import Activation, Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow
from unconcealer.causes.run.execution import Execution
from unconcealer.runtimes.libc import STANDARD_ALLOCATORS, Contract

_SAMPLES = 6
_LONGEST_CALL = 600  # steps
_LOOKAHEAD = 400  # steps
_LONGEST_TRAIL = 40
_HEADER = 32  # bytes


def discover(
    code: Code, execution: Execution, flow: Dataflow, calls: Calls, known: Container[int]
) -> dict[int, Contract]:
    """By the functions' addresses."""
    if code.model.register_bits < 8 * code.word_size:
        return {}
    search, contracts = _Search(code, execution, flow, calls), dict[int, Contract]()
    for function, activations in calls.by_function.items():
        if function not in known:
            contracts |= search.pair_of(function, activations)
    contracts |= _named_like_malloc(code, calls, known, search)
    # An allocator may itself take its memory from a known one, but then it is no pool's.
    return {address: contract for address, contract in contracts.items() if address not in known}


def _named_like_malloc(
    code: Code, calls: Calls, known: Container[int], search: "_Search"
) -> dict[int, Contract]:
    """A family with the C library's names and arguments, which has its own memory.

    One that numbers its blocks keeps no pointer by which it could be known.
    """
    named = {f.name: at for at in calls.by_function if (f := code.function_at(at))}
    debug, found = code.program.debug, dict[int, Contract]()
    starts = np.array(
        [call.start for at in calls.by_function if at in known for call in calls.of(at)]
    )

    def is_wrapper(function: int) -> bool:
        return any(
            ((starts > c.start) & (starts <= c.end)).any() for c in calls.of(function)[:_SAMPLES]
        )

    for prefix in (name.removesuffix("malloc") for name in named if name.endswith("_malloc")):
        family = {
            named[prefix + name]: contract
            for name, contract in STANDARD_ALLOCATORS.items()
            if prefix + name in named and name != "memalign"
        }
        if not any(map(is_wrapper, family)) and all(
            debug.argument_words(at, code.word_size) == len(each.size) + (each.releases is not None)
            for at, each in family.items()
        ):
            is_standard = len(family) > 2 or search.counts_bytes(named[prefix + "malloc"])
            found |= family if is_standard and prefix + "free" in named else {}
    return found


class _Search:
    def __init__(self, code: Code, execution: Execution, flow: Dataflow, calls: Calls) -> None:
        self._code = code
        self._execution = execution
        self._flow = flow
        self._calls = calls

    def pair_of(self, function: int, activations: list[Activation]) -> dict[int, Contract]:
        stride = max(1, len(activations) // _SAMPLES)
        blocks: list[tuple[Activation, int]] = []
        for call in activations[::stride]:
            if not call.has_returned:
                continue
            result = self._flow.read(call.end + 1, self._code.arguments[0])
            is_short = call.end - call.start < _LONGEST_CALL or call is activations[0]
            if result and not (is_short and self._is_fresh(call, result)):
                return {}
            blocks += [(call, result)] if result else []
        keepers = Counter(filter(None, (self._keeper(call, block) for call, block in blocks)))
        if not keepers:
            return {}
        (releaser, position), _ = keepers.most_common(1)[0]
        if releaser == function or any(map(self._code.is_library, (function, releaser))):
            return {}
        contract = self._contract(blocks, releaser, position)
        return {function: contract, releaser: Contract(releases=position)} if contract else {}

    def counts_bytes(self, allocator: int) -> bool:
        """Whether some caller keeps within the size that it has asked for."""
        site_of, result = self._execution.site_of, self._code.arguments[0]
        firsts = {site_of[call.start]: call for call in reversed(self._calls.of(allocator))}
        blocks = (
            (c, self._flow.read(c.end + 1, result)) for c in firsts.values() if c.has_returned
        )
        return any(block and not self._is_exceeded(call, block, 0) for call, block in blocks)

    def _is_fresh(self, call: Activation, block: int) -> bool:
        """Whether the caller's first act on the memory is to write, and it reads nothing old."""
        sp = self._flow.read(call.start, "sp") or 0
        if not self._code.is_ram(block) or block % 4 or 0 <= block - sp < 4096:
            return False
        if not self._execution.reads_first(
            range(call.end + 1, call.end + _LOOKAHEAD), self._code.arguments[0]
        ):
            return False  # no result, but what a function happened to leave in the register
        given = [self._flow.read(call.start + 1, register) for register in self._code.arguments[:2]]
        if block in given and self._comes_from_argument(call):
            return False
        rows = self._execution.rows_between(call.end + 1, call.end + _LOOKAHEAD)
        offsets = self._execution.rows.addresses[rows] - np.uint64(block)
        near = np.flatnonzero(offsets < 4 * self._code.word_size)[:1]
        return bool(len(near) and self._execution.rows.is_store[rows][near[0]])

    def _comes_from_argument(self, call: Activation) -> bool:
        flow = self._flow
        found = flow.definition(call.end + 1, self._code.arguments[0])
        while found and found.step > call.start:
            effect = flow.effect(found)
            if not effect.sources:
                return False
            source = effect.sources[0]
            earlier = flow.definition(found.step, source)
            if isinstance(source, int) and (not earlier or earlier.step < call.start):
                return False
            found = earlier
        return True

    def _keeper(self, call: Activation, block: int) -> tuple[int, int] | None:
        """The function that was given the block before, and as which argument."""
        flow, calls, arguments = self._flow, self._calls, self._code.arguments
        found = flow.definition(call.end + 1, arguments[0])
        for _ in range(_LONGEST_TRAIL):
            if not found or not (effect := flow.effect(found)).sources:
                return None
            if found.step < call.start and isinstance(effect.target, int):
                keeper = calls.at(found.step)
                given = [
                    flow.read(keeper.start + 1, r) if self._is_passed(keeper, r) else None
                    for r in arguments[:3]
                ]
                function = calls.entry_point(keeper) if keeper.has_returned else None
                if function is not None and block in given and keeper.end < call.start:
                    return (function, given.index(block)) if self._links(keeper, block) else None
            found = flow.definition(found.step, effect.sources[0])
        return None

    def _links(self, keeper: Activation, block: int) -> bool:
        """Whether it wrote a link of its own into the block or its header, and little else."""
        span = range(block - _HEADER, block + 2 * self._code.word_size)
        is_short = keeper.end - keeper.start < _LONGEST_CALL
        return is_short and bool(len(self._execution.rows_at(span, keeper.start, keeper.end, True)))

    def _contract(
        self, blocks: list[tuple[Activation, int]], releaser: int, position: int
    ) -> Contract | None:
        """The size is an argument that differs between calls, or else the blocks' spacing."""
        arguments, read = self._code.arguments, self._flow.read
        varieties = {}
        for number, register in enumerate(arguments[:2]):
            sizes = {read(call.start + 1, register) or 0 for call, _ in blocks}
            is_set = all(self._is_passed(call, register) for call, _ in blocks)
            if is_set and all(0 < size < 1 << 20 for size in sizes):
                varieties[number] = len(sizes)
        if varieties:  # the other may be an alignment
            number = max(varieties, key=varieties.__getitem__)
            exceeded = sum(self._is_exceeded(call, block, number) for call, block in blocks)
            is_pools_number = 2 * exceeded > len(blocks)
            return None if is_pools_number else Contract(size=(number,))
        releases = self._calls.of(releaser)[:64]
        if position and len({read(call.start + 1, arguments[0]) for call in releases}) > 1:
            releases = []  # it serves several pools, whose blocks differ in size
        given = (read(call.start + 1, arguments[position]) for call in releases)
        addresses = sorted({*filter(None, given), *(block for _, block in blocks)})
        spacing = min((later - earlier for earlier, later in pairwise(addresses)), default=None)
        if not spacing:
            return None
        kept = sum(self._keeps_contents(call, block, spacing) for call, block in blocks)
        return Contract(fixed_size=spacing) if 2 * kept <= len(blocks) else None

    def _is_exceeded(self, call: Activation, block: int, argument: int) -> bool:
        """Whether the caller goes on to fill more than that argument would allow."""
        size = self._flow.read(call.start + 1, self._code.arguments[argument]) or 0
        beyond = range(block + size, block + size + 2 * self._code.word_size)
        rows = self._execution.rows_at(beyond, call.end + 1, call.end + _LOOKAHEAD, True)
        writers = (self._calls.at(step) for step in self._execution.rows.steps[rows].tolist())
        allocator = self._calls.entry_point(call)
        return any(allocator not in map(self._calls.entry_point, w.thread()) for w in writers)

    def _keeps_contents(self, call: Activation, block: int, size: int) -> bool:
        """Whether the program reads what it held before, as it does of a task off a ready list."""
        execution, span = self._execution, range(block, block + min(size, _HEADER * 2))
        rows = execution.rows_at(span, call.end + 1, call.end + _LOOKAHEAD, is_store=False)
        loads = ((execution.rows.steps.item(r), execution.rows.addresses.item(r)) for r in rows)
        stores = (store for step, at in loads for store in execution.last_stores(step, at, 1))
        return any(store.step < call.start for store in stores)

    def _is_passed(self, call: Activation, register: str) -> bool:
        return self._execution.reads_first(
            self._calls.own_steps(call, call.start + 1, call.end), register
        )
