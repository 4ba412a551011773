"""Testing a Commodore 64 program with the `debug_session` fixture."""

from importlib.resources import files

PROGRAM = str(files("unconcealer") / "demos/scores.prg")


def test_the_scores_are_cleared_before_play(debug_session):
    c64 = debug_session(PROGRAM)
    c64.write_memory("scores", "ff" * 8)
    assert c64.continue_execution(until="play").reason == "breakpoint"
    assert c64.vice.memory.read(address="scores", size=8).data == ["00"] * 8
