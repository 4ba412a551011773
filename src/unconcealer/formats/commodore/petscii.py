"""Commodore's character sets."""

import re

from unconcealer.core.errors import InvalidArgument

_SYMBOLS = "[£]↑←" + "".join(map(chr, range(0x20, 0x40)))
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_BLOCKS = " ▌▄▔▁▏▒▕▒◤▕├▗└┐▂┌┴┬┤▎▍▐▀▀▃┘▖▝┘▘▚"
_UPPER_CASE_SET = "@" + _LETTERS.upper() + _SYMBOLS + "─♠│────││╮╰╯└╲╱┌┐●─♥│╭╳○♣│♦┼▒│π◥" + _BLOCKS  # noqa: RUF001
_LOWER_CASE_SET = "@" + _LETTERS + _SYMBOLS + "─" + _LETTERS.upper() + "┼▒│▒▒" + _BLOCKS
_TYPED = {"\n": 0x0D, "\r": 0x0D, "£": 0x5C, "↑": 0x5E, "←": 0x5F, "π": 0xFF}
_TOKEN = re.compile(r"\\x([0-9a-fA-F]{2})|(\\[nr]|\r\n)|(.)", re.DOTALL)


def screen_lines(codes: bytes, columns: int, is_lower_case: bool) -> list[str]:
    """Reversed characters read as plain ones, and graphics as their nearest likeness."""
    characters = _LOWER_CASE_SET if is_lower_case else _UPPER_CASE_SET
    text = "".join(characters[code & 0x7F] for code in codes)
    return [text[start : start + columns].rstrip() for start in range(0, len(text), columns)]


def to_text(petscii: bytes) -> str:
    """A name on a disk or a tape, without its padding."""
    unshifted = (code - 0x80 if 0xC1 <= code <= 0xDA else code for code in petscii.rstrip(b"\xa0"))
    return "".join(chr(code) if 0x20 <= code < 0x7F else "?" for code in unshifted).rstrip()


def from_text(text: str, unshifted_capitals: bool) -> bytes:
    """As typed. Small letters are always the unshifted keys."""
    typed = bytearray()
    for raw, line_end, character in _TOKEN.findall(text):
        if raw or line_end:
            typed.append(int(raw, 16) if raw else 0x0D)
        elif character in _TYPED:
            typed.append(_TYPED[character])
        elif "A" <= character <= "Z":
            typed.append(ord(character) + (0 if unshifted_capitals else 0x80))
        elif "a" <= character <= "z" or character <= "_":
            typed.append(ord(character.upper()))
        else:
            raise InvalidArgument(
                f"A Commodore has no key for {character!r}.", "Write raw PETSCII as \\xNN."
            )
    return bytes(typed)
