"""The C64's key matrix. A row is a bit of $DC00, and a column a bit of $DC01."""

from collections.abc import Iterable

from unconcealer.core.errors import unknown

Key = tuple[int, int]

_ROWS = (
    "DEL/INST RETURN RIGHT/LEFT F7 F1 F3 F5 DOWN/UP",
    "3 W A 4 Z S E LSHIFT",
    "5 R D 6 C F T X",
    "7 Y G 8 B H U V",
    "9 I J 0 M K O N",
    "PLUS P L MINUS PERIOD COLON AT COMMA",
    "POUND ASTERISK SEMICOLON HOME/CLR RSHIFT EQUALS ARROWUP SLASH",
    "1 ARROWLEFT CTRL 2 SPACE CBM/C= Q STOP",
)
_MATRIX = {
    name: (row, column)
    for row, keys in enumerate(_ROWS)
    for column, names in enumerate(keys.split())
    for name in names.split("/")
}
_OTHER_NAMES = {
    "ENTER": "RETURN",
    "BACKSPACE": "DEL",
    "DELETE": "DEL",
    "ESCAPE": "STOP",
    "TAB": "CTRL",
    "\n": "RETURN",
    " ": "SPACE",
    "+": "PLUS",
    "-": "MINUS",
    ".": "PERIOD",
    ":": "COLON",
    "@": "AT",
    ",": "COMMA",
    "£": "POUND",
    "*": "ASTERISK",
    ";": "SEMICOLON",
    "=": "EQUALS",
    "↑": "ARROWUP",
    "^": "ARROWUP",
    "/": "SLASH",
    "←": "ARROWLEFT",
    "_": "ARROWLEFT",
    "SHIFT": "LSHIFT",
    "CONTROL": "CTRL",
    "RUNSTOP": "STOP",
    "RUN/STOP": "STOP",
}
_SHIFTED = {
    **dict(zip("!\"#$%&'()", "123456789", strict=True)),
    "<": "COMMA",
    ">": "PERIOD",
    "?": "SLASH",
    "[": "COLON",
    "]": "SEMICOLON",
    "F2": "F1",
    "F4": "F3",
    "F6": "F5",
    "F8": "F7",
    "LEFT": "RIGHT",
    "UP": "DOWN",
    "INST": "DEL",
    "CLR": "HOME",
}
_MODIFIERS = {"shift": "LSHIFT", "control": "CTRL", "ctrl": "CTRL"} | dict.fromkeys(
    ("cbm", "alt", "meta", "cmd"), "CBM"
)
# X11's numbers for the keys that are not characters.
_KEY_CODES = {
    "RETURN": 0xFF0D,
    "ENTER": 0xFF0D,
    "SPACE": 0x20,
    "BACKSPACE": 0xFF08,
    "DELETE": 0xFFFF,
    "ESCAPE": 0xFF1B,
    "TAB": 0xFF09,
    "HOME": 0xFF50,
    "LEFT": 0xFF51,
    "UP": 0xFF52,
    "RIGHT": 0xFF53,
    "DOWN": 0xFF54,
    **{f"F{number}": 0xFFBD + number for number in range(1, 9)},
}


def position(name: str) -> Key:
    """The one key that bears a name."""
    key = name.upper()
    key = _OTHER_NAMES.get(key, _SHIFTED.get(key, key))
    if key not in _MATRIX:
        raise unknown(
            "key", name, [*_MATRIX, *_OTHER_NAMES], "Give one character, or a key's name."
        )
    return _MATRIX[key]


def chord(name: str, modifiers: Iterable[str]) -> frozenset[Key]:
    """The keys to hold for a name: SHIFT too, where the name is the key's second meaning."""
    keys = {position(name)}
    for modifier in [*modifiers, *["shift"] * (name.upper() in _SHIFTED)]:
        if modifier.lower() not in _MODIFIERS:
            raise unknown("modifier", modifier, _MODIFIERS)
        keys.add(_MATRIX[_MODIFIERS[modifier.lower()]])
    return frozenset(keys)


def key_code(name: str) -> int:
    """A key of the matrix that no host keyboard has is numbered by its place."""
    row, column = position(name)
    return ord(name) if len(name) == 1 else _KEY_CODES.get(name.upper(), 8 * row + column)
