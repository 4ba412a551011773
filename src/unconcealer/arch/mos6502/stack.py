"""Finding the frames on a 6502's stack, which has no frame records.

Two bytes count as a return address only where the code says that one lies: by what the called
routine has pushed on its way here, or by what it will pull before it returns.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, NMI_VECTOR, STACK
from unconcealer.arch.mos6502.opcodes import OPCODES, operand_of
from unconcealer.core.architecture import StackFrame
from unconcealer.core.program import Program
from unconcealer.core.target import Registers

BREAK_FLAG = 0x10

_JSR, _UNUSED_FLAG, _INTERRUPTS_OFF = 0x20, 0x20, 0x04
_PUSHED = {"PHA": 1, "PHP": 1, "PLA": -1, "PLP": -1}
_SIZES = tuple(opcode.size for opcode in OPCODES)
_SEARCH_LIMIT = 2500  # instructions
_DEPTHS_PER_ADDRESS = 3  # with more, a loop is pushing


class Call(NamedTuple):
    kind: Literal["jsr", "irq", "nmi", "brk"]
    site: int
    """The JSR or BRK, or the instruction that the interrupt came before."""
    return_address: int
    sp: int
    """Just after the call."""

    @property
    def caller_sp(self) -> int:
        return self.sp + (2 if self.kind == "jsr" else 3)


class _Paths(NamedTuple):
    """Where the code can go from one address, and how many bytes it has then pushed."""

    depths: dict[int, set[int]]
    exits: set[tuple[str, int]]
    is_complete: bool
    """Whether every path could be followed."""


def word(memory: bytes, address: int) -> int:
    return memory[address & 0xFFFF] | memory[address + 1 & 0xFFFF] << 8


def frames(memory: bytes, registers: Registers, program: Program) -> Iterator[StackFrame]:
    yield StackFrame(registers)
    for call in calls(memory, registers, program):
        is_calling = call.kind == "jsr"
        caller = {"pc": call.return_address if is_calling else call.site, "sp": call.caller_sp}
        yield StackFrame(caller, is_calling=is_calling, was_interrupted=not is_calling)


def calls(memory: bytes, registers: Registers, program: Program) -> Iterator[Call]:
    """Innermost first."""
    finder, site, sp = _Finder(memory, program), registers["pc"], registers["sp"]
    while call := finder.caller_of(site, sp):
        yield call
        site, sp = call.site, call.caller_sp


class _Finder:
    def __init__(self, memory: bytes, program: Program) -> None:
        self._memory = memory
        self._program = program
        self._paths = cache(self._explore)
        self._irq, self._nmi = word(memory, IRQ_VECTOR), word(memory, NMI_VECTOR)

    def caller_of(self, site: int, sp: int) -> Call | None:
        candidates = [call for slot in range(sp, 0xFE) if (call := self._jsr_at(slot))]
        return (
            self._by_way_here(site, sp, candidates)
            or self._by_way_out(site, sp)
            or self._by_guess(site, candidates)
        )

    def _by_way_here(self, site: int, sp: int, candidates: list[Call]) -> Call | None:
        found = [call for call in candidates[:8] if call.sp - sp in self._depths(call, site)]
        for handler in {self._irq, self._nmi}:
            depths = self._paths(handler).depths.get(site, ())
            found += filter(None, (self._interrupt_at(sp + d, site) for d in depths if d >= 0))
        if not found and self._program.entry is not None:  # SYS gets there through a pointer
            depths = self._paths(self._program.entry).depths.get(site, ())
            found = [call for call in candidates if call.sp - sp in depths]
        looping = (c for c in candidates[:8] if len(self._depths(c, site)) >= _DEPTHS_PER_ADDRESS)
        return min(found, key=lambda call: call.sp, default=None) or next(looping, None)

    def _by_way_out(self, site: int, sp: int) -> Call | None:
        for mnemonic, depth in sorted(self._paths(site).exits, key=lambda exit: -exit[1]):
            slot = sp - depth
            call = self._jsr_at(slot) if mnemonic == "RTS" else self._interrupt_at(slot, site)
            if call and depth <= 0 and (call.kind != "jsr" or self._may_lead_to(call, site)):
                return call
        return None

    def _by_guess(self, site: int, candidates: list[Call]) -> Call | None:
        """After a wild jump no path leads here, but the calls before it are still on the stack."""
        is_wild = self._is_wild(site)
        for call in candidates:
            is_ours = bool(self._program.loaded(call.site, 1))
            if (is_wild and is_ours) or self._may_lead_to(call, site):
                return call
        return None

    def _is_wild(self, site: int) -> bool:
        if OPCODES[self._memory[site]].mnemonic in ("BRK", "JAM"):
            return True
        return self._program.loaded(site, 1) != self._memory[site : site + 1]

    def _may_lead_to(self, call: Call, site: int) -> bool:
        paths = self._paths(word(self._memory, call.site + 1))
        return site in paths.depths or not paths.is_complete

    def _depths(self, call: Call, site: int) -> set[int]:
        return self._paths(word(self._memory, call.site + 1)).depths.get(site, set())

    def _jsr_at(self, sp: int) -> Call | None:
        site = word(self._memory, STACK + sp + 1) - 2 & 0xFFFF
        is_call = sp < 0xFE and self._memory[site] == _JSR
        return Call("jsr", site, site + 3 & 0xFFFF, sp) if is_call else None

    def _interrupt_at(self, sp: int, inside: int) -> Call | None:
        if sp >= 0xFD or not (flags := self._memory[STACK + sp + 1]) & _UNUSED_FLAG:
            return None
        resume = word(self._memory, STACK + sp + 2)
        if flags & BREAK_FLAG:
            site = resume - 2 & 0xFFFF
            return None if self._memory[site] else Call("brk", site, resume, sp)
        by_irq, by_nmi = (inside in self._paths(start).depths for start in (self._irq, self._nmi))
        is_nmi = flags & _INTERRUPTS_OFF or (by_nmi and not by_irq)
        return Call("nmi" if is_nmi else "irq", resume, resume, sp)

    def _explore(self, start: int) -> _Paths:
        memory, depths, exits = self._memory, dict[int, set[int]](), set[tuple[str, int]]()
        pending, is_complete = [(start, 0)], True
        while pending and len(depths) < _SEARCH_LIMIT:
            address, depth = pending.pop()
            known = depths.setdefault(address, set())
            if depth in known or len(known) >= _DEPTHS_PER_ADDRESS:
                continue
            known.add(depth)
            mnemonic, mode = OPCODES[memory[address]]
            if mnemonic in ("RTS", "RTI"):
                exits.add((mnemonic, depth))
                is_complete &= depth < 2  # otherwise it jumps to an address that it pushed
            elif mnemonic == "JMP":
                target = word(memory, address + 1)
                is_complete &= mode != "ind" and not self._is_patched(address)
                pending.append((word(memory, target) if mode == "ind" else target, depth))
            elif mnemonic not in ("BRK", "JAM", "TXS"):
                if mode == "rel":
                    code = bytes((memory[address], memory[address + 1 & 0xFFFF]))
                    pending.append((operand_of(code, address), depth))
                following = address + _SIZES[memory[address]] & 0xFFFF
                pending.append((following, depth + _PUSHED.get(mnemonic, 0)))
        return _Paths(depths, exits, is_complete and not pending)

    def _is_patched(self, address: int) -> bool:
        return self._program.loaded(address, 3) not in (None, self._memory[address : address + 3])
