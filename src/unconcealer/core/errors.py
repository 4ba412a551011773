"""Every failure that a caller can meet, split by the caller's next move."""

import difflib
from collections.abc import Iterable
from typing import ClassVar


class DebuggerError(Exception):
    """A failure with a stable code, its cause, and a hint at what to do next."""

    code: ClassVar[str] = "internal"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class InvalidArgument(DebuggerError):
    """Change the request."""

    code = "invalid_argument"


class Unsupported(DebuggerError):
    """This target or installation cannot do it."""

    code = "unsupported"


class WrongState(DebuggerError):
    """Do something else first."""

    code = "wrong_state"


class MemoryFault(DebuggerError):
    """The target has nothing at that address, or refuses the access."""

    code = "memory_fault"


class Timeout(DebuggerError):
    """Allow more time."""

    code = "timeout"


class EmulatorLost(DebuggerError):
    """The emulator died or froze: start again."""

    code = "emulator_lost"

    def __init__(self, message: str, hint: str = "Stop this session and start a new one.") -> None:
        super().__init__(message, hint)


def unknown(what: str, name: str, known: Iterable[str], hint: str = "") -> InvalidArgument:
    """The error for a name that does not exist, offering the nearest that do."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.lower()[:100], by_lower_case, n=3)
    if nearest:
        hint = f"Did you mean {' or '.join(by_lower_case[match] for match in nearest)}? {hint}"
    elif not hint and 0 < len(names) <= 40:
        hint = f"Choose from: {', '.join(names)}."
    return InvalidArgument(f"There is no {what} {name[:100]!r}.", hint.strip())
