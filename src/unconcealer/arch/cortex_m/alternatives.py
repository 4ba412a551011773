"""Thumb instructions that differ from a given one as a slip of the programmer's would."""

from collections.abc import Iterator

from unconcealer.arch.alternatives import Alternative, Change, Pair, exchanged, other_masks
from unconcealer.core.dataflow import Instruction

_NOP, _RETURN = b"\x00\xbf", b"\x70\x47"
_HS, _LO, _HI, _LS, _GE, _LT, _GT, _LE = 2, 3, 8, 9, 10, 11, 12, 13
_CONDITIONS: dict[Change, tuple[tuple[int, int], ...]] = {
    "boundary": ((_HS, _HI), (_LO, _LS), (_GE, _GT), (_LT, _LE)),
    "negation": tuple((even, even + 1) for even in range(0, 14, 2)),
    "reversal": ((_HS, _LS), (_LO, _HI), (_GE, _LE), (_LT, _GT)),
    "signedness": ((_HS, _GE), (_LO, _LT), (_HI, _GT), (_LS, _LE)),
}
_NARROW_PAIRS = (
    Pair("signedness", 0xF800, 0x0800, 0x1000),  # lsr, asr
    Pair("signedness", 0xFFC0, 0x40C0, 0x4100),  # the same, by a register
    Pair("signedness", 0xFE00, 0x5C00, 0x5600),  # ldrb, ldrsb
    Pair("signedness", 0xFE00, 0x5A00, 0x5E00),  # ldrh, ldrsh
    Pair("signedness", 0xFF80, 0xB280, 0xB200),  # uxt, sxt
    *(Pair("width", 0xFFC0, cut, 0x4600, False) for cut in range(0xB200, 0xB300, 0x40)),  # mov
    Pair("operator", 0xF800, 0x0000, 0x0800),  # lsl, lsr
    Pair("operator", 0xFFC0, 0x4080, 0x40C0),  # the same, by a register
    Pair("operator", 0xFFC0, 0x4000, 0x4300),  # and, orr
    Pair("operator", 0xFFC0, 0x4000, 0x4380),  # and, bic
    Pair("operator", 0xFFC0, 0x4040, 0x4300),  # eor, orr
    Pair("operator", 0xFFC0, 0x4300, 0x4600, False),  # orr, mov
)
_WIDE_PAIRS = (
    Pair("signedness", 0xFFF0, 0xFBB0, 0xFB90),  # udiv, sdiv
    Pair("signedness", 0xFFF0, 0xFBA0, 0xFB80),  # umull, smull
    Pair("signedness", 0xFF50, 0xF810, 0xF910),  # ldrb and ldrh, ldrsb and ldrsh
    Pair("signedness", 0x8000FFF0, 0xF3C0, 0xF340),  # ubfx, sbfx
    Pair("signedness", 0x0030FE00, 0x0010EA00, 0x0020EA00),  # an operand's lsr, asr
    Pair("signedness", 0x0080FFE0, 0xFA20, 0xFA40),  # lsr, asr
    Pair("signedness", 0x0080FFBF, 0x0080FA1F, 0x0080FA0F),  # uxt, sxt
    Pair("operator", 0x0080FFE0, 0xFA00, 0xFA20),  # lsl, lsr
    *(
        Pair("operator", mask, form | one, form | other)
        for mask, form in ((0x8000FBE0, 0xF000), (0xFFE0, 0xEA00))  # an immediate, a register
        for one, other in ((0x00, 0x40), (0x00, 0x20), (0x80, 0x40))  # and orr, and bic, eor orr
    ),
)
_ADD, _SUB = 0b1000, 0b1101  # the opcode of a wide instruction


def of(instruction: Instruction) -> Iterator[Alternative]:
    code, name = instruction.code, instruction.text.partition(" ")[0].partition(".")[0]
    word = int.from_bytes(code, "little")
    is_plain = word & 0xFE00 == 0xF000 and not word >> 28  # of a wide one's 8-bit immediate

    def changed(bits: int) -> bytes:
        return (word ^ bits).to_bytes(len(code), "little")

    def nudged(lowest: int, width: int, change: Change = "constant") -> Iterator[Alternative]:
        old = word >> lowest & (1 << width) - 1
        for new in (old + 1, old - 1):
            if 0 <= new < 1 << width:
                yield Alternative(changed((old ^ new) << lowest), change)

    if not name.startswith(("mov", "tst", "teq")):  # these are special cases of other operations
        yield from exchanged(code, _NARROW_PAIRS if len(code) == 2 else _WIDE_PAIRS)
    if len(code) == 2 and 0x60 <= word >> 8 < 0x90:  # loads and stores, with an immediate
        yield from nudged(6, 5, "offset")
    if name in ("cbz", "cbnz"):
        yield Alternative(changed(1 << 11), "negation")
    elif instruction.kind == "branch" or name.startswith("it"):
        lowest = 4 if name.startswith("it") else 8 if len(code) == 2 else 6
        old = word >> lowest & 0xF
        # The mask of an IT block repeats the condition's lowest bit.
        mask = (word & 0xF) and 0xF & -2 * (word & -word) if name.startswith("it") else 0
        for change, pairs in _CONDITIONS.items():
            for flipped in (pair[0] ^ pair[1] for pair in pairs if old in pair):
                yield Alternative(changed(flipped << lowest | mask * (flipped & 1)), change)
    elif instruction.kind == "call" or name.startswith("str"):
        yield Alternative(_NOP * (len(code) // 2), "removal")
    elif instruction.kind == "jump" and instruction.target is not None:
        yield Alternative((_RETURN + _NOP)[: len(code)], "removal")
    elif name in ("ubfx", "sbfx"):
        yield from nudged(16, 5, "mask")
        start = word >> 26 & 0x1C | word >> 22 & 3
        for new in (new for new in (start - 1, start + 1) if 0 <= new < 32 - (word >> 16 & 31)):
            moved = start ^ new
            yield Alternative(changed(moved >> 2 << 28 | moved % 4 << 22), "mask")
    elif name in ("and", "ands", "tst") and is_plain:
        masks = (new for new in other_masks(word >> 16 & 0xFF) if new <= 0xFF)
        yield from (Alternative(changed(word & 0xFF0000 ^ new << 16), "mask") for new in masks)
    elif len(code) == 2:
        if word >> 11 == 0b00011:  # adds and subs, with three operands
            yield Alternative(changed(1 << 9), "sign")
            yield from nudged(6, 3) if word >> 10 & 1 else ()
        elif word >> 13 == 0b001:  # movs, cmp, adds and subs, with an immediate
            yield from [Alternative(changed(1 << 11), "sign")] if word >> 12 & 1 else ()
            yield from nudged(0, 8)
        elif word >> 12 == 0 and word >> 6 & 31:  # shifts
            yield from nudged(6, 5)
        elif word >> 8 == 0x44 and not word & 0xC0:  # add, of low registers
            target, source = word & 7, word >> 3 & 7
            yield Alternative(changed(word ^ (0x1A00 | source << 6 | target * 9)), "sign")
    elif name in ("add", "adds", "sub", "subs", "cmp", "mov") and "sp" not in instruction.text:
        if word >> 5 & 0xF in (_ADD, _SUB) and name != "cmp":
            yield Alternative(changed((_ADD ^ _SUB) << 5), "sign")
        if is_plain:
            yield from nudged(16, 8)
