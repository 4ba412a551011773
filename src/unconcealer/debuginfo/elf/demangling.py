"""C++'s and Rust's names as people write them. The system's C++ library does the first."""

import contextlib
import ctypes
import re
from collections.abc import Callable
from functools import cache

import rust_demangler

from unconcealer.core.symbols import Symbol, SymbolTable

_LIBRARIES = ("libstdc++.so.6", "libc++abi.dylib", "libc++abi.so.1")
_DECORATION = re.compile(
    r"\(anonymous namespace\)::|\[abi:\w+\]| \[clone [^\]]*\]|::h[0-9a-f]{16}$"
)
_RUST = re.compile(r"(_R[A-Z][^.]*|_ZN.*17h[0-9a-f]{16}E)(?:\.llvm\.\w+|\.0|(\.[\w.]+))?")
"""LLVM numbers the parts of a static that it has split. The first goes by the static's name."""
_OPERATOR = re.compile(r"\boperator\b")


def demangled_table(symbols: list[Symbol]) -> SymbolTable:
    """A C++ symbol goes by its plain name, and also answers to its signature and mangled name."""
    aliases = []
    for index, symbol in enumerate(symbols):
        if signature := demangle(symbol.name):
            plain = symbols[index] = symbol._replace(name=without_signature(signature))
            aliases += [(symbol.name, plain), (signature, plain)]
    return SymbolTable(symbols, aliases)


def demangle(name: str) -> str | None:
    """With its parameters, as in `ns::Motor::run(int) const`."""
    if found := _RUST.fullmatch(name):
        with contextlib.suppress(Exception):  # its errors have no common root
            return _DECORATION.sub("", _rust(found[1])) + (found[2] or "")
    demangler = _demangler() if name.startswith("_Z") else None
    text = demangler(name) if demangler else None
    return _DECORATION.sub("", text) if text else None


def _rust(name: str) -> str:
    """Less the brackets that only one of the two manglings puts round a method's type."""
    return re.sub(r"^<([\w:]+)>", r"\1", rust_demangler.demangle(name))


def without_signature(demangled: str) -> str:
    """Less the parameters, and the return type that a template's name begins with."""
    closing = demangled.rfind(")")
    if closing < 0 or "::" in demangled[closing:]:
        return demangled
    name = demangled[: _outside_brackets(demangled[: closing + 1], "(")]
    if " " in name and name.endswith(">"):
        return name[_outside_brackets(_OPERATOR.split(name)[0], " ") + 1 :]
    return name


def _outside_brackets(text: str, wanted: str) -> int:
    """The last place of a character that no brackets enclose, or -1."""
    depth = 0
    for index in reversed(range(len(text))):
        depth += (text[index] in ")>") - (text[index] in "(<")
        if not depth and text[index] == wanted:
            return index
    return -1


@cache
def _demangler() -> Callable[[str], str | None] | None:
    for library in _LIBRARIES:
        with contextlib.suppress(OSError):
            function = ctypes.CDLL(library)["__cxa_demangle"]
            break
    else:
        return None
    function.restype = ctypes.c_void_p
    free = ctypes.CDLL(None).free

    def demangler(name: str) -> str | None:
        if not (address := function(name.encode(), None, None, None)):
            return None
        text = ctypes.string_at(address).decode(errors="replace")
        free(ctypes.c_void_p(address))
        return text

    return demangler
