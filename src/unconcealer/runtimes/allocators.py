"""The allocators that a standard, a kernel or lwIP names. Others are known by what they do."""

from unconcealer.core.program import Program
from unconcealer.runtimes import libc, lwip, rust
from unconcealer.runtimes.libc import Contract
from unconcealer.runtimes.rtos import KERNELS


def allocators_of(program: Program) -> dict[int, Contract]:
    """By their addresses. A kernel's heap may be linked without the rest of it."""
    contracts = libc.ALLOCATORS | rust.ALLOCATORS | lwip.allocators(program)
    for kernel in KERNELS:
        contracts |= kernel.allocators(program)
    named = ((program.symbols.named(name), contract) for name, contract in contracts.items())
    return {symbol.address: contract for symbol, contract in named if symbol}
