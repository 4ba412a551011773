"""The call stack, as users see it."""

from unconcealer.arch.stacks import stack_of
from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext
from unconcealer.core.results import Frame
from unconcealer.core.target import Machine

DEFAULT_DEPTH = 20


def describe(
    context: ProgramContext,
    stack: list[StackFrame],
    is_stop: bool = False,
    unentered_calls: int = 0,
) -> list[Frame]:
    """An inlined function gets a frame of its own. `is_stop`: the machine is paused there."""
    frames: list[Frame] = []
    for frame in stack:
        hidden = 0 if frames else unentered_calls
        for depth, scope in enumerate(context.scopes_at(frame.site)[hidden:]):
            kind = "exception" if frame.was_interrupted and not depth else "call"
            if is_stop and not frames and kind == "call":
                scope = context.scope_of_stop(frame.pc, hidden)
            location = context.locate(frame.pc, scope).as_json()
            frames.append(Frame.model_validate(location | {"level": len(frames), "kind": kind}))
    return frames


async def backtrace(
    context: ProgramContext, machine: Machine, depth: int = DEFAULT_DEPTH
) -> list[Frame]:
    return describe(context, await stack_of(context, machine, depth))[:depth]
