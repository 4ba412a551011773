"""Expressions and variables in whichever language a Commodore's program is written."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from unconcealer.core.architecture import StackFrame
from unconcealer.core.errors import InvalidArgument, Unsupported
from unconcealer.core.language import Form, Part, Value, Variable
from unconcealer.core.target import Machine
from unconcealer.debuginfo.commodore.programs import CommodoreDebugInfo
from unconcealer.formats.commodore import basic
from unconcealer.formats.commodore.conditions import Condition, Reader, parse_condition
from unconcealer.sessions.commodore.c_variables import CVariables, Unknown

if TYPE_CHECKING:
    from unconcealer.sessions.commodore.session import CommodoreSession

_READERS = {1: "byte", 2: "word", 4: "long"}


class Languages:
    def __init__(self, session: "CommodoreSession") -> None:
        self._session = session

    async def condition(self, text: str, at: int | None) -> Condition:
        """Its locals are those of the function at `at`, wherever the machine then is."""
        registers = await self._session.target.read_registers()
        seen = self._from(StackFrame({**registers, "pc": registers["pc"] if at is None else at}))
        return self._parsed(text, seen, None)

    async def evaluate(self, text: str, level: int, form: Form | None) -> Value:
        target, seen, text = self._session.target, await self._frame(level), text.strip()
        if seen.knows(text):
            return await seen.value(text, target, form)
        assigned = await _basic_variables(target) if self._session.is_basic else {}
        if found := assigned.get(basic.name_of(text) or ""):
            return found.written(form, 2)
        return (await self._parsed(text, seen, assigned).value(target)).written(form, 1)

    async def variables(self, level: int) -> list[Variable]:
        target = self._session.target
        if self._session.is_basic:
            return [
                Variable(name, v.type or "", v.text)
                for name, v in (await _basic_variables(target)).items()
            ]
        if not (seen := await self._frame(level)).function:
            raise Unsupported(
                f"Frame {level} is in no C function that a debug file describes.",
                "Try another frame, or build with -g and keep the debug file beside the program.",
            )
        listed = []
        for name, variable in seen.locals.items():
            try:
                value = await seen.value(name, target)
            except Unknown as error:
                value = Value(f"<{error.message}>", variable.type.title())
            listed.append(Variable(name, value.type or "", value.text))
        return listed

    def global_names(self) -> list[str]:
        """In assembly, the labels of data that are as wide as a number, each read as one."""
        program = self._session.context.program
        if isinstance(program.debug, CommodoreDebugInfo) and program.debug.variables:
            return [*program.debug.variables]
        labels = {s.address: s for s in [*program.symbols][::-1] if s.kind == "label"}
        return [
            f"{_READERS[label.size]}({label.name})"
            for label in labels.values()
            if label.size in _READERS and (span := program.debug.line_at(label.address))
            if span.is_data or not program.loaded(label.address, 1)
        ]

    async def parts(self, path: str, level: int, depth: int) -> Part | None:
        seen = await self._frame(level)
        return (
            await seen.part(path, path, self._session.target, depth) if seen.knows(path) else None
        )

    async def member(self, path: str, level: int) -> range:
        kind, address, _ = await (await self._frame(level)).find(path, self._session.target)
        if address is None:
            raise InvalidArgument(f"{path} has no address.")
        return range(address, address + kind.size)

    def _from(self, frame: StackFrame, level: int = 0) -> CVariables:
        return CVariables(self._session.context, self._session.timeline, frame, level)

    async def _frame(self, level: int) -> CVariables:
        session = self._session
        stack = (
            await session.stack(level + 1)
            if level
            else [StackFrame(await session.target.read_registers())]
        )
        if level >= len(stack):
            raise InvalidArgument(f"There is no frame {level}.", f"The last is {len(stack) - 1}.")
        return self._from(stack[level], level)

    def _parsed(self, text: str, seen: CVariables, assigned: Collection[str] | None) -> Condition:
        """For use at once, give BASIC's `assigned` variables. Later, there may be others."""
        session, is_fixed = self._session, assigned is not None
        symbols, model = session.context.program.symbols, session.model

        def variables(path: str, wants_value: bool) -> Reader | None:
            async def read(machine: Machine) -> int:
                if not seen.knows(path):
                    value = (await _basic_variables(machine)).get(
                        basic.name_of(path) or "", Value("0", number=0)
                    )
                else:
                    frame = (
                        seen if is_fixed else self._from(StackFrame(await machine.read_registers()))
                    )
                    value = await frame.value(path, machine)
                if value.number is None:
                    raise InvalidArgument(
                        f"{path} is no whole number: it is {value.type}.",
                        "Give a width, as in word(name + 2).",
                    )
                return value.number

            if seen.knows(path):
                is_label = symbols.named(path) and path not in seen.locals
                return read if wants_value or not is_label else None
            is_basic = session.is_basic and basic.name_of(path) and not symbols.named(path)
            may_exist = assigned is None or basic.name_of(path) in assigned
            return read if is_basic and wants_value and may_exist else None

        return parse_condition(
            text, symbols, model.has("VIC-II"), model.name == "c64", variables, is_fixed
        )


async def _basic_variables(machine: Machine) -> dict[str, Value]:
    return dict(basic.variables(await machine.read_memory(0, 0x10000)))
