"""Small readers for DWARF's debugging information entries (DIEs).

Links are followed by recursion, so that a damaged one that leads in a circle raises.
"""

import re
from collections.abc import Iterator
from typing import Any

from elftools.dwarf import locationlists
from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.ranges import BaseAddressEntry

_SCOPES = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type", "DW_TAG_union_type")
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")


def refuse_sibling_loops(unit: CompileUnit) -> None:
    """pyelftools follows a link that leads backwards, also in searches of its own."""
    unchecked = unit.iter_DIE_children

    def children(die: DIE) -> Iterator[DIE]:
        previous = die
        for child in unchecked(die):
            if child.offset <= previous.offset:
                raise ValueError("an entry's sibling lies before it")
            yield (previous := child)

    unit.iter_DIE_children = children  # type: ignore[method-assign]


def value(die: DIE, attribute: str) -> Any:
    found = die.attributes.get(attribute)
    return found.value if found else None


def holder(die: DIE, attribute: str) -> DIE | None:
    """The entry itself, or the declaration that it completes, whichever has the attribute."""
    if attribute in die.attributes:
        return die
    origin = next((name for name in _ORIGINS if name in die.attributes), None)
    return holder(die.get_DIE_from_attribute(origin), attribute) if origin else None


def name(die: DIE) -> str | None:
    named = holder(die, "DW_AT_name")
    return value(named, "DW_AT_name").decode(errors="replace") if named else None


def qualified_name(die: DIE) -> str | None:
    """With its C++ namespaces and classes."""
    named = _declaration(holder(die, "DW_AT_name"))
    parts = [name(die)]
    while named and (named := named.get_parent()) and named.tag in _SCOPES:
        parts.append(name(named))
    return "::".join(filter(None, reversed(parts))) or None


def is_called(die: DIE, wanted: str) -> bool:
    if (name(die) or "").partition("<")[0] != wanted.rpartition("::")[2]:
        return False
    plain = qualified_name(die) or ""
    while (shorter := re.sub(r"<[^<>]*>", "", plain)) != plain:
        plain = shorter
    return f"::{plain}".endswith(f"::{wanted}")


def _declaration(die: DIE | None) -> DIE | None:
    if die and "DW_AT_specification" in die.attributes:
        return _declaration(die.get_DIE_from_attribute("DW_AT_specification"))
    return die


def descendants(die: DIE) -> Iterator[DIE]:
    for child in die.iter_children():
        yield child
        yield from descendants(child)


def locations(variable: DIE) -> Iterator[tuple[range, list[int]]]:
    """The expressions that say where it is, each with the code that it holds for."""
    place, lists = value(variable, "DW_AT_location"), variable.dwarfinfo.location_lists()
    if isinstance(place, list):
        yield range(1 << 64), place
    if not isinstance(place, int) or not lists:
        return
    base = value(variable.cu.get_top_DIE(), "DW_AT_low_pc") or 0
    for entry in lists.get_location_list_at_offset(place, variable):
        if isinstance(entry, locationlists.BaseAddressEntry):
            base = entry.base_address
        elif isinstance(entry, locationlists.LocationEntry):
            start = 0 if entry.is_absolute else base
            yield range(start + entry.begin_offset, start + entry.end_offset), entry.loc_expr


def code_ranges(die: DIE) -> list[range]:
    low, high = value(die, "DW_AT_low_pc"), die.attributes.get("DW_AT_high_pc")
    if low is not None and high:
        is_absolute = high.form.startswith("DW_FORM_addr")
        return [range(low & ~1, value(die, "DW_AT_high_pc") + (0 if is_absolute else low & ~1))]
    lists = die.dwarfinfo.range_lists()
    if "DW_AT_ranges" not in die.attributes or not lists or not isinstance(die.cu, CompileUnit):
        return []
    base, ranges = value(die.cu.get_top_DIE(), "DW_AT_low_pc") or 0, []
    for entry in lists.get_range_list_at_offset(value(die, "DW_AT_ranges"), die.cu):
        if isinstance(entry, BaseAddressEntry):
            base = entry.base_address
        else:
            start = 0 if entry.is_absolute else base
            ranges.append(range(start + entry.begin_offset, start + entry.end_offset))
    return ranges
