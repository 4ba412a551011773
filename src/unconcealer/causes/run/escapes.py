"""A local whose address is taken may be changed from outside its function, as a global may."""

from unconcealer.arch.model import Operand
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.reach import reach


def is_private(code: Code, pc: int, operand: Operand, address: int) -> bool:
    """Whether an operand is a local whose address its function never takes."""
    if not any(code.is_frame_register(pc, place) for place in operand.base):
        return False
    debug, function = code.program.debug, code.function_at(pc)
    if not function or not (rule := debug.unwind_rule(pc)):
        return True
    base = address - operand.displacement
    sp = base if operand.base == ("sp",) else None
    variables = debug.locals_at(address, pc, base + rule.cfa_offset, sp)[:1]
    body = reach(code, function.address, {}, follows_calls=False).instructions.values()
    return not any(
        variable.covers(base + code.signed(effect.constant))
        for variable in variables
        for site in body
        for effect in site.effects
        if effect.sources == operand.base and effect.operation in ("add", "copy")
        if not code.is_frame_register(pc, effect.target)
    )
