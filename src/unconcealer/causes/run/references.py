"""Functions that the linker has kept, though nothing refers to them."""

from unconcealer.causes.run.code import Code
from unconcealer.causes.run.reach import Constants, reach


def unreferenced(code: Code, functions: set[int], fixed: Constants) -> set[int]:
    """Those of them that no code calls, and whose addresses no code or data holds."""
    program = code.program
    words = {
        start: [(start | thumb).to_bytes(code.word_size, "little") for thumb in (0, 1)]
        for start in functions - {program.entry}
    }
    left = {
        start
        for start, forms in words.items()
        if not any(form in segment.data for form in forms for segment in program.segments)
    }
    starts = code.function_starts
    for start in starts:
        if not left:
            break
        own = reach(code, start, fixed, starts - {start}, follows_calls=False, enters_cases=True)
        named = {site.instruction.target for site in own.instructions.values()}
        named |= {value & ~1 for known in own.constants.values() for value in known.values()}
        left -= named - {start}
    return left
