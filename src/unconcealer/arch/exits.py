"""The ways in which firmware gives an exit code."""

from collections.abc import Sequence

from unconcealer.arch.semantics import signed

SYS_EXIT, SYS_EXIT_EXTENDED = 0x18, 0x20
_APPLICATION_EXIT = 0x20026
_PASS, _FAIL, FINISHER_RESET = 0x5555, 0x3333, 0x7777


def exit_code(word: int) -> int:
    return signed(word, 32)


def finisher_exit(value: int) -> int | None:
    """The exit code, if writing this to the finisher is an exit."""
    return {_PASS: 0, _FAIL: value >> 16}.get(value & 0xFFFF)


def exit_block_words(operation: int, word_size: int) -> int:
    """How many words the argument of a semihosting exit points to."""
    return 2 if operation == SYS_EXIT_EXTENDED or word_size == 8 else 0


def semihosted_exit(argument: int, block: Sequence[int]) -> int:
    reason, status = block or (argument, 0)
    return exit_code(status) if reason == _APPLICATION_EXIT else 1
