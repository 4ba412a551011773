"""What in a whole program refers to a function, or to a variable."""

from collections.abc import Collection, Iterator, Sequence

from unconcealer.arch.model import result_of
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.reach import Constants, Reach, reach
from unconcealer.core.dataflow import Instruction


def unreferenced(
    code: Code, functions: set[int], fixed: Constants, but: Collection[int] = ()
) -> set[int]:
    """Those that no code calls, and whose addresses no code or data holds, `but` some functions."""
    left = {
        start
        for start in functions - {code.program.entry}
        if all(holder in but for holder in _holders(code, range(start, start + 2)))
    }
    for start in code.function_starts.difference(but):
        if not left:
            break
        own = _body(code, start, fixed)
        named = {site.instruction.target for site in own.instructions.values()}
        named |= {value & ~1 for known in own.constants.values() for value in known.values()}
        left -= named - {start}
    return left


def all_stores(code: Code, part: range, fixed: Constants) -> set[int] | None:
    """The instructions that can write to part of a global. None if its address gets out."""
    parts = code.globals_at(part.start)
    # An index may be added to a neighbour's address, which stands for the whole section.
    if not parts or any(each.kind in ("array", "unknown") for each in parts):
        return None
    whole, found = range(parts[0].address, parts[0].address + parts[0].size), set[int]()
    if None in _holders(code, whole):
        return None
    main = code.addresses_of(["main"])
    for start in code.function_starts:
        own = _body(code, start, fixed)
        if any(site.instruction.target in main for site in own.instructions.values()):
            continue  # start-up code sweeps whole sections
        if own.is_cut_short or _lets_out(code, own, whole):
            return None
        stores = zip(own.stores, own.storers, strict=True)
        found |= {at for span, at in stores if span.start < part.stop and part.start < span.stop}
    return found


def _body(code: Code, start: int, fixed: Constants) -> Reach:
    others = code.function_starts - {start}
    return reach(code, start, fixed, others, follows_calls=False, enters_cases=True)


def _holders(code: Code, addresses: range) -> Iterator[int | None]:
    """For each word of the image that holds one: the function that it lies in, or None for data."""
    for segment in code.program.segments:
        for address in addresses:
            word, offset = address.to_bytes(code.word_size, "little"), -1
            while (offset := segment.data.find(word, offset + 1)) >= 0:
                function = code.function_at(segment.address + offset)
                yield function and function.address


def _lets_out(code: Code, function: Reach, variable: range) -> bool:
    """Whether it passes, returns or stores an address in the variable, or reckons one blindly."""
    for at, site in function.instructions.items():
        known = function.constants[at]
        holders = {place for place, value in known.items() if value in variable}
        if holders and holders.intersection(_handed_over(code, site.instruction)):
            return True
        for effect in (effect for effect in site.effects if holders.intersection(effect.sources)):
            values = [known[source] for source in effect.sources if source in known]
            is_known = len(values) == len(effect.sources) and result_of(effect, values) is not None
            if isinstance(effect.target, int) or not is_known:
                return True
    return False


def _handed_over(code: Code, instruction: Instruction) -> Sequence[str]:
    """The registers that it gives to another function."""
    if instruction.kind == "return":
        result = code.program.debug.result_of(instruction.address)
        return code.arguments[:1] if result else ()
    is_tail_call = instruction.kind == "jump" and instruction.target in code.function_starts
    is_call = instruction.kind == "call" or is_tail_call or instruction.is_indirect
    return code.arguments_of(instruction.target) if is_call else ()
