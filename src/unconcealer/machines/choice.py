"""Choosing a board and a processor for a program."""

from unconcealer.core.board import Board
from unconcealer.core.errors import InvalidArgument, unknown
from unconcealer.core.program import Program
from unconcealer.machines.boards import BOARDS
from unconcealer.machines.commodore import choose_model

_CPU_OF_ARCHITECTURE = {"riscv32": "rv32", "riscv64": "rv64"}


def choose_board(program: Program, name: str | None) -> Board:
    if program.architecture == "6502":
        return choose_model(program, name)
    fitting = [board for board in BOARDS if not misfit(program, board)]
    if name is None:
        if not fitting:
            raise InvalidArgument(
                f"{program.path.name} is loaded at {program.segments[0].address:#x}, "
                f"and fits no known {program.architecture} board.",
                "Link it for one of: " + _names(_for_architecture(program)),
            )
        return next((board for board in fitting if program.cpu in board.cpus), fitting[0])
    name = name.lower()
    board = next((board for board in BOARDS if board.name == name), None)
    if board is None:
        known = _for_architecture(program)
        raise unknown("board", name, (board.name for board in known), f"Boards: {_names(known)}")
    if reason := misfit(program, board):
        hint = f"It fits: {_names(fitting)}" if fitting else "Check its linker script."
        raise InvalidArgument(f"{program.path.name} does not fit {board.name}: {reason}.", hint)
    return board


def choose_cpu(program: Program, board: Board, name: str | None) -> str:
    required = _CPU_OF_ARCHITECTURE.get(program.architecture)
    offered = [required] if required else list(board.cpus)
    if name is None:
        return program.cpu if program.cpu and program.cpu in offered else offered[0]
    if name.lower() not in offered:
        raise InvalidArgument(
            f"{board.name} cannot run {program.path.name} on a {name}.",
            f"Choose from: {', '.join(offered)}.",
        )
    return name.lower()


def misfit(program: Program, board: Board) -> str | None:
    """Why the program cannot start on the board, if it cannot."""
    if program.architecture not in board.architectures:
        return f"it is a {program.architecture} program"
    if program.architecture == "cortex-m":
        return _vector_table_misfit(program, board)
    if program.entry is not None and not board.region_at(program.entry):
        return f"the board has no memory at its entry point, {program.entry:#x}"
    return None


def _vector_table_misfit(program: Program, board: Board) -> str | None:
    table = next(filter(None, (program.loaded(address, 8) for address in board.boot)), None)
    if table is None:
        return (
            f"it is loaded at {program.segments[0].address:#x}, "
            f"but the board reads its vector table at {board.boot[0]:#x}"
        )
    stack_top, reset = (int.from_bytes(word, "little") for word in (table[:4], table[4:]))
    if not board.region_at(reset):
        return f"the board has no memory at its reset vector, {reset:#x}"
    stack = board.region_at(stack_top - 4)
    if not stack or stack.kind != "ram":
        return f"the board has no RAM below its initial stack pointer, {stack_top:#x}"
    return None


def _for_architecture(program: Program) -> list[Board]:
    return [board for board in BOARDS if program.architecture in board.architectures]


def _names(boards: list[Board]) -> str:
    return ", ".join(board.name for board in boards) + "."
