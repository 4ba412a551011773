"""The layout of C objects, from DWARF."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from elftools.dwarf.die import DIE

from unconcealer.core.program import Extent, Pointee, ResultType
from unconcealer.debuginfo.elf import entries
from unconcealer.debuginfo.elf.skimming import read_leb

_TRANSPARENT = {
    "DW_TAG_typedef",
    "DW_TAG_const_type",
    "DW_TAG_volatile_type",
    "DW_TAG_restrict_type",
    "DW_TAG_atomic_type",
}
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type")
OP_PLUS_UCONST = 0x23
_IS_SIGNED = {2: False, 5: True, 6: True, 7: False, 8: False}  # by DW_AT_encoding
_FLOAT, _NO_CALL = 4, 3  # an encoding, and the convention of a function that LLVM has changed
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type")


def type_of(die: DIE) -> DIE | None:
    """The type of a variable, member or element, without typedefs and qualifiers."""
    typed = entries.holder(die, "DW_AT_type")
    found = typed.get_DIE_from_attribute("DW_AT_type") if typed else None
    return type_of(found) if found and found.tag in _TRANSPARENT else found


def size_of(type_: DIE | None) -> int:
    if type_ is None:
        return 0
    if type_.tag == "DW_TAG_array_type":
        return math.prod(dimensions(type_)) * size_of(type_of(type_))
    default = type_.cu["address_size"] if type_.tag in _POINTERS else 0
    return int(entries.value(type_, "DW_AT_byte_size") or default)


def extents(name: str, start: int, type_: DIE | None, address: int) -> Iterator[Extent]:
    """The object at `start`, then each part of it that holds `address`."""
    size = size_of(type_)
    if type_ is None or not start <= address < start + size:
        return
    if type_.tag == "DW_TAG_array_type":
        for count in dimensions(type_):
            element_size = size // count
            yield Extent(name, start, size, "array", element_size)
            index = (address - start) // element_size
            name, start, size = f"{name}[{index}]", start + index * element_size, element_size
        yield from extents(name, start, type_of(type_), address)
    elif type_.tag in _STRUCTS:
        yield Extent(name, start, size, "struct")
        for member in type_.iter_children():
            if (offset := _offset_of(member)) is not None:
                label = f"{name}.{part}" if (part := entries.name(member)) else name
                yield from extents(label, start + offset, type_of(member), address)
    elif type_.tag == "DW_TAG_union_type":
        yield Extent(name, start, size, "union")
    elif type_.tag == "DW_TAG_base_type":
        is_signed = _IS_SIGNED.get(entries.value(type_, "DW_AT_encoding"))
        yield Extent(name, start, size, "scalar", is_signed=is_signed)
    elif type_.tag in _POINTERS:
        yield Extent(name, start, size, "pointer", pointee=pointee_of(name, type_))
    else:
        yield Extent(name, start, size, "scalar")


class _Pointee(NamedTuple):
    pointer: str
    struct: DIE

    @property
    def size(self) -> int:
        return size_of(self.struct)

    def extents(self, start: int, address: int) -> list[Extent]:
        return [
            part._replace(name=self.pointer + part.name.replace(".", "->", 1))
            if part.name
            else part._replace(name=f"*{self.pointer}")
            for part in extents("", start, self.struct, address)
        ]


def pointee_of(name: str, type_: DIE | None) -> Pointee | None:
    target = type_of(type_) if type_ and type_.tag in _POINTERS else None
    return _Pointee(name, target) if target and target.tag in _STRUCTS else None


def result_of(function: DIE) -> ResultType | None:
    type_ = type_of(function)
    size = size_of(type_)
    if not type_ or size > 8 or entries.value(function, "DW_AT_calling_convention") == _NO_CALL:
        return None
    if type_.tag in _POINTERS:
        return ResultType("pointer", size)
    if type_.tag == "DW_TAG_enumeration_type":
        names = {
            entries.value(each, "DW_AT_const_value"): entries.name(each) or ""
            for each in type_.iter_children()
        }
        return ResultType("unsigned", size, names)
    encoding = entries.value(type_, "DW_AT_encoding")
    if encoding in _IS_SIGNED:
        return ResultType("signed" if _IS_SIGNED[encoding] else "unsigned", size)
    return ResultType("float", size) if encoding == _FLOAT else None


def argument_words(function: DIE, word_size: int) -> int | None:
    """None unless each takes one, and no large result has a place passed for it."""
    if not entries.value(function, "DW_AT_decl_line"):  # an assembler knows of no parameters
        return None
    parts = [*function.iter_children()]
    sizes = [size_of(type_of(part)) for part in parts if part.tag == "DW_TAG_formal_parameter"]
    is_variadic = any(part.tag == "DW_TAG_unspecified_parameters" for part in parts)
    is_plain = all(0 < size <= word_size for size in sizes) and not is_variadic
    return len(sizes) if is_plain and (not type_of(function) or result_of(function)) else None


def members(type_: DIE | None) -> dict[str, Extent]:
    if type_ and type_.tag in (*_POINTERS, "DW_TAG_array_type"):
        return members(type_of(type_))
    return {part.name: part for part in _parts("", 0, type_)} if type_ else {}


def _parts(path: str, offset: int, type_: DIE) -> Iterator[Extent]:
    is_struct, is_union = type_.tag in _STRUCTS, type_.tag == "DW_TAG_union_type"
    yield Extent(path, offset, size_of(type_), "struct" if is_struct else "unknown")
    if type_.tag == "DW_TAG_array_type" and (element := type_of(type_)):
        yield from _parts(f"{path}[0]", offset, element)
    for member in type_.iter_children() if is_struct or is_union else ():
        at, inner, name = (
            0 if is_union else _offset_of(member),
            type_of(member),
            entries.name(member),
        )
        if at is not None and inner:
            parts = _parts(f"{path}.{name}".lstrip(".") if name else path, offset + at, inner)
            yield from islice(parts, 0 if name else 1, None)


def _offset_of(member: DIE) -> int | None:
    place = entries.value(member, "DW_AT_data_member_location")
    if isinstance(place, list) and place[:1] == [OP_PLUS_UCONST]:  # as DWARF 2 says it
        return read_leb(bytes(place), 1)[0]
    return place if isinstance(place, int) else None


def dimensions(array: DIE) -> list[int]:
    counts = []
    for subrange in array.iter_children():
        count, last = (entries.value(subrange, f"DW_AT_{n}") for n in ("count", "upper_bound"))
        is_fixed = all(not a.form.startswith("DW_FORM_ref") or a.name == "DW_AT_type"
                       for a in subrange.attributes.values())  # fmt: skip
        if is_fixed and isinstance(count, int):
            counts.append(count)
        else:
            counts.append(last + 1 if is_fixed and isinstance(last, int) else 0)
    return counts
