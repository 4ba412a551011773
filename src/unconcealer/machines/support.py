"""The support matrix in docs/extending.md."""

from collections.abc import Iterable

from unconcealer.core.board import Board
from unconcealer.machines.boards import BOARDS
from unconcealer.machines.commodore import MODELS

_COLUMNS = ("Board", "Architecture", "Processors", "Snapshots", "Replay", "Serial console")


def matrix() -> str:
    boards: list[Board] = [*BOARDS, *{model.name: model for model in MODELS.values()}.values()]
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_row, boards)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _row(board: Board) -> Iterable[str]:
    abilities = (board.can_save, board.can_replay, board.uart)
    names = (f"`{board.name}`", ", ".join(board.architectures), ", ".join(board.cpus))
    return (*names, *("yes" if ability else "no" for ability in abilities))


if __name__ == "__main__":
    print(matrix(), end="")
