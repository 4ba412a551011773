"""C expressions. Those over integer globals and registers need no GDB."""

from dataclasses import dataclass

from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext, Stops
from unconcealer.core.language import Value
from unconcealer.core.target import Machine, Registers, read_integer
from unconcealer.engines.gdb.viewer import Place, Viewer
from unconcealer.formats.c_integers import Integer, Term, compile_integers


@dataclass
class IntegerExpression:
    text: str
    term: Term

    async def value(self, machine: Machine) -> Value:
        number = (await self.term(machine)).value
        return Value(str(number), number=number)


@dataclass
class ViewedExpression:
    text: str
    viewer: Viewer
    stops: Stops

    async def value(self, machine: Machine) -> Value:
        frame = StackFrame(await machine.read_registers())
        place = Place(frame, frame.pc, self.stops.get(frame.pc, 0))
        return (await self.viewer.evaluate(self.text, machine, place))[0]


def integer_expression(
    text: str, context: ProgramContext, pc: int, registers: Registers
) -> IntegerExpression | None:
    """Names are looked up as seen from `pc`. `registers` says which there are."""

    def look_up(name: str) -> Term | None:
        if name.startswith("$"):
            register = context.architecture.register_name(name[1:])
            return _register(context, register) if register in registers else None
        return _variable(context, name, pc)

    term = compile_integers(text, look_up)
    # GDB shows these two as pointers, which tells more.
    is_pointer = text.strip() in ("$pc", "$sp")
    return IntegerExpression(text, term) if term and not is_pointer else None


def _register(context: ProgramContext, name: str) -> Term:
    async def term(machine: Machine) -> Integer:
        value = (await machine.read_registers())[name]
        return Integer(value, context.architecture.word_size, name not in ("pc", "sp")).wrapped()

    return term


def _variable(context: ProgramContext, name: str, pc: int) -> Term | None:
    program = context.program
    symbol = program.symbols.named(name)
    if not symbol or symbol.kind != "object" or name in program.debug.local_names(pc):
        return None
    is_signed = program.debug.is_signed_integer(symbol.address)
    if is_signed is None or sum(other.name == name for other in program.symbols) > 1:
        return None

    async def term(machine: Machine) -> Integer:
        value = await read_integer(machine, symbol.address, symbol.size)
        return Integer(value, symbol.size, is_signed).wrapped()

    return term
