"""Decodes Thumb instructions, and says what each reads and writes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

import capstone

from unconcealer.arch.cortex_m import alu, vfp
from unconcealer.arch.semantics import Assign, Decoded, Meaning, Transfer, assemble
from unconcealer.core.dataflow import Instruction, InstructionKind, Operation

ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12", "r13": "sp", "r14": "lr", "r15": "pc"}

_REGISTER = re.compile(r"\b(?:r\d+|[sd]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_IMMEDIATE = re.compile(r"#(-?(?:0x[0-9a-f]+|\d+))(?![.\w])")
_MEMORY = re.compile(r"(.*)\[(.*)\](!?)(.*)")
_CONDITIONAL_BRANCH = re.compile(r"b(?:eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)")
_SINGLE_TRANSFER = re.compile(r"(ld|st)(?:r|a|l)(?:ex)?s?([bhd]?)t?|v(ld|st)r()")
_MULTIPLE_TRANSFER = re.compile(r"v?(?:push|pop|(?:ld|st)m(?:ia|db)?)")
# blx, literal loads, adr, cbz, the short and the wide branches, and whatever has pc for its base.
_RELATIVE = re.compile(
    rb"(?s).[\x47-\x4f\xa0-\xa7\xb1\xb3\xb9\xbb\xd0-\xe7]|.[\xf0-\xf7].[\x80-\xff]|[%s][\xe8-\xff]"
    % re.escape(bytes(range(15, 256, 16)))
)
_MASKS = ("and", "bic", "orr", "bfc", "uxtb", "uxth", "sxtb", "sxth")
_WRITES_TWO = ("umull", "smull", "umlal", "smlal")
_READS_TARGET = ("bfc", "bfi", "umlal", "smlal")
_HAS_TWO_OPERAND_FORM = ("add", "sub", "adc", "sbc", "and", "orr", "eor", "bic", "mul", "ror")
_SETS_FLAGS = (*_HAS_TWO_OPERAND_FORM, "mov", "mvn", "rsb", "lsl", "lsr", "asr", "orn")

_capstone = capstone.Cs(
    capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8
)
_capstone_v7 = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


def decode(code: bytes, address: int) -> Decoded:
    code = code[: 4 if code[1:2] >= b"\xe8" else 2]
    if is_relative(code):
        return _decode(code, address)
    instruction, effects = _decode(code, 0)
    return Decoded(Instruction(address, *instruction[1:]), effects)


def is_relative(code: bytes) -> bool:
    """Whether its meaning may depend on its address. The others are decoded once for all."""
    return bool(_RELATIVE.match(code))


@lru_cache(maxsize=1 << 16)
def _decode(code: bytes, address: int) -> Decoded:
    for decoder in (_capstone_v7, _capstone):
        for _, size, mnemonic, operands in decoder.disasm_lite(code, address, 1):
            meaning = _meaning(mnemonic, operands, address, size)
            return assemble(address, code[:size], f"{mnemonic} {operands}", meaning)
    size = 4 if len(code) == 4 and code[1] >= 0xE8 else 2
    return assemble(address, code[:size], "(undefined)", Meaning(kind="invalid"))


def listing(code: bytes, address: int) -> Iterator[Instruction]:
    """Unlike `decode`, shows the conditions that an IT instruction gives to those after it."""
    in_block: dict[int, str] = {}
    for start in _addresses(code, address):
        rest = code[start - address : start - address + 18]
        instruction = decode(rest[:4], start).instruction
        if instruction.text.startswith("it"):
            count = len(instruction.text.split()[0])
            block = _capstone_v7.disasm_lite(rest, start, count)
            in_block = {at: f"{mnemonic} {operands}" for at, _, mnemonic, operands in block}
        yield instruction._replace(text=in_block.get(start, instruction.text).strip())


def _addresses(code: bytes, address: int) -> Iterator[int]:
    offset = 0
    while offset + 2 <= len(code):
        yield address + offset
        offset += 4 if code[offset + 1] >= 0xE8 else 2


def _registers(text: str) -> list[str]:
    return [ALIASES.get(name, name) for name in _REGISTER.findall(text)]


def _immediate(text: str) -> int | None:
    match = _IMMEDIATE.search(text)
    return int(match[1], 0) if match else None


def _meaning(mnemonic: str, operands: str, address: int, size: int) -> Meaning:
    name = mnemonic.split(".")[0]
    registers, immediate = tuple(_registers(operands)), _immediate(operands)
    if name in ("bl", "blx"):
        link = Assign("lr", "link", constant=(address + size) | 1)
        effects = (link, Assign("pc", "copy", registers)) if registers else (link,)
        return Meaning(effects, "call", immediate)
    if name == "b":
        return Meaning((), "jump", immediate)
    if name in ("cbz", "cbnz") or _CONDITIONAL_BRANCH.fullmatch(name):
        return Meaning((Assign("pc", "compare", registers or ("flags",)),), "branch", immediate)
    if name == "bx":
        kind: InstructionKind = "return" if registers == ("lr",) else "jump"
        return Meaning((Assign("pc", "copy", registers),), kind)
    if name in ("tbb", "tbh"):
        return Meaning((Assign("pc", "compute", registers[1:]),), "jump")
    if match := _SINGLE_TRANSFER.fullmatch(name):
        return _single_transfer(name, match[2] or "", operands, address)
    if _MULTIPLE_TRANSFER.fullmatch(name):
        return _multiple_transfer(name, operands)
    if name in ("cmp", "cmn", "tst", "teq"):
        formula = alu.flags_formula(name, operands)
        return Meaning((Assign("flags", "compare", registers, immediate or 0, formula=formula),))
    if name in ("cpsid", "cpsie"):
        mask = "primask" if "i" in operands else "faultmask"
        return Meaning((Assign(mask, "add", constant=int(name == "cpsid")),))
    if name in ("mrs", "msr"):
        first, second = (ALIASES.get(part, part) for part in operands.lower().split(", "))
        return Meaning((Assign(first.removesuffix("_max"), "copy", (second,)),))
    if name == "udf":
        return Meaning(kind="invalid")
    if name.startswith("v"):
        return vfp.meaning(mnemonic, registers, operands)
    if not registers or name in ("pld", "pli"):
        return Meaning()
    return _arithmetic(name, registers, operands, address)


def _arithmetic(name: str, registers: tuple[str, ...], operands: str, address: int) -> Meaning:
    sets_flags = name.endswith("s") and name[:-1] in _SETS_FLAGS
    name = name[:-1] if sets_flags else name
    count = 2 if name in _WRITES_TWO else 1
    targets, sources = registers[:count], registers[count:]
    is_short = operands.count(",") == 1 and name in (*_HAS_TWO_OPERAND_FORM, "lsl", "lsr", "asr")
    if is_short or name in (*_READS_TARGET, "movt"):
        sources = targets + sources
    is_shifted = bool(re.search(r", (?:ls[lr]|asr|ror) #", operands))
    constant = 0 if is_shifted else _immediate(operands) or 0
    operation: Operation = "compute"
    scale = 1 << (_immediate(operands) or 0) if ", lsl #" in operands else 1
    if name == "adr" or ("pc" in sources[:1] and name in ("add", "addw") and len(sources) == 1):
        operation, sources, constant = "add", (), (address + 4 & ~3) + constant
    elif name in ("mov", "movw") and not is_shifted:
        operation = "copy" if sources else "add"
    elif name == "mvn" and not sources:
        operation, constant = "add", ~constant & 0xFFFFFFFF
    elif name == "movt":
        operation, constant = "add", constant << 16
    elif name == "lsl" and len(sources) == 1:
        operation, constant, scale = "add", 0, 1 << constant
    elif name in ("add", "addw", "uxtab", "uxtah") and not re.search("[la]sr #", operands):
        operation = "add"
    elif name == "mla":
        operation, sources = "add", (sources[2], *sources[:2])
    elif name in ("sub", "subw"):
        operation, constant = ("add", -constant) if len(sources) == 1 else ("subtract", 0)
    elif name in ("sdiv", "udiv"):
        operation = "divide"
    elif name in _MASKS and len(sources) == 1:
        operation = "mask"
    if name in ("adc", "sbc"):
        sources += ("flags",)
    formulas = alu.formulas(name, operands) if sources else ()
    effects = [
        Assign(target, operation, sources, constant, scale, formula)
        for target, formula in zip_longest(targets, formulas)
    ]
    if sets_flags:
        formula = alu.flags_formula(name, operands)
        effects.append(Assign("flags", "compare", sources, formula=formula))
    return Meaning(tuple(effects), "jump" if targets == ("pc",) else "other")


def _single_transfer(name: str, width: str, operands: str, address: int) -> Meaning:
    if not (match := _MEMORY.fullmatch(operands)):
        return Meaning()
    is_load, data, (base, *index) = "ld" in name, _registers(match[1]), _registers(match[2])
    inside, post_increment = _immediate(match[2]) or 0, _immediate(match[4])
    offset, shift = (0, inside) if index else (inside, 0)
    effects: list[Assign | Transfer] = []
    if "ex" in name and not is_load:
        effects.append(Assign(data.pop(0), "compute"))
    size = 8 if data[0][0] == "d" else {"b": 1, "h": 2}.get(width, 4)
    for position, register in enumerate(data):
        at = offset + position * size + (address + 4 & ~3) * (base == "pc")
        pointer, offset_by = None if base == "pc" else base, next(iter(index), None)
        transfer = Transfer(is_load, register, size, pointer, at, offset_by, shift, "ldrs" in name)
        effects.append(_in_halves(transfer))
    if match[3] or post_increment is not None:
        effects.append(Assign(base, "add", (base,), post_increment or offset))
    return Meaning(tuple(effects), _kind_of_load(is_load, data, base))


def _multiple_transfer(name: str, operands: str) -> Meaning:
    pointer, _, braces = operands.partition("{")
    data, (base, *_) = _registers(braces), _registers(pointer) or ["sp"]
    is_load = "pop" in name or "ldm" in name
    size = 8 if data[0][0] == "d" else 4
    total = size * len(data)
    descends = "push" in name or name.endswith("db")
    effects: list[Assign | Transfer] = [
        _in_halves(Transfer(is_load, register, size, base, position * size - total * descends))
        for position, register in enumerate(data)
    ]
    if "!" in pointer or not pointer:
        effects.append(Assign(base, "add", (base,), -total if descends else total))
    return Meaning(tuple(effects), _kind_of_load(is_load, data, base))


def _in_halves(transfer: Transfer) -> Transfer:
    low, *high = vfp.singles([transfer.register or ""])
    return transfer._replace(register=low, high_register=high[0]) if high else transfer


def _kind_of_load(is_load: bool, data: list[str], base: str) -> InstructionKind:
    if not is_load or "pc" not in data:
        return "other"
    return "return" if base == "sp" else "jump"
