"""Unicorn, with functions of our library for its hooks."""

import ctypes
from collections.abc import Iterable
from ctypes import byref, c_size_t, c_uint64, c_void_p

from unicorn import arm_const
from unicorn import unicorn_const as uc
from unicorn.unicorn_py3.unicorn import Uc, UcError, uclib

from unconcealer.core.errors import EmulatorLost, Unsupported
from unconcealer.engines.native.library import View, library

_MODES = {
    "cortex-m": (uc.UC_ARCH_ARM, uc.UC_MODE_THUMB),  # UC_MODE_MCLASS would make it a Cortex-M33
    "riscv32": (uc.UC_ARCH_RISCV, uc.UC_MODE_RISCV32),
    "riscv64": (uc.UC_ARCH_RISCV, uc.UC_MODE_RISCV64),
}
_MODELS = {
    "cortex-m0": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m0plus": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "cortex-m7": arm_const.UC_CPU_ARM_CORTEX_M7,
    "cortex-m33": arm_const.UC_CPU_ARM_CORTEX_M33,
}
_CALLS = ("uc_emu_start", "uc_emu_stop", "uc_reg_read", "uc_reg_write")
_LEAVE = "helper_check_exit_request_arm"
_TRANSLATED_BYTES = 16 << 20


class Hooks:
    """Of an engine of its own. Each is given the address of `owner`."""

    def __init__(self, architecture: str, cpu: str, owner: ctypes.Structure) -> None:
        if not hasattr(uclib, _LEAVE):
            raise Unsupported("This build of Unicorn cannot be used.", "Install unicorn 2.1.4.")
        self.engine = engine = Uc(*_MODES[architecture])
        if cpu in _MODELS:
            engine.ctl_set_cpu_model(_MODELS[cpu])
        engine.ctl_set_tcg_buffer_size(_TRANSLATED_BYTES)
        engine.ctl_set_tlb_mode(uc.UC_TLB_VIRTUAL)
        engine.ctl_exits_enabled(True)
        self._owner = owner
        calls = (ctypes.cast(getattr(uclib, name), c_void_p).value for name in (*_CALLS, _LEAVE))
        owner.unicorn[:] = [engine._uch.value, *calls]

    def add(self, kind: int, name: str, first: int = 1, last: int = 0) -> int:
        handle = c_size_t()
        place = c_void_p(ctypes.addressof(self._owner)), c_uint64(first), c_uint64(last)
        _check(uclib.uc_hook_add(self.engine._uch, byref(handle), kind, _function(name), *place))
        return handle.value

    def remove(self, handle: int) -> None:
        uclib.uc_hook_del(self.engine._uch, c_size_t(handle))

    def flush_tlb(self) -> None:
        self.engine.ctl(uc.UC_CTL_TLB_FLUSH, uc.UC_CTL_IO_WRITE)

    def map_all(
        self, memories: Iterable[tuple[int, int, int, int | None]], load: str, store: str
    ) -> None:
        """Each memory is a start, a size, and `host` and `used`. The two hooks serve the rest."""
        owner = ctypes.addressof(self._owner)
        views = [View(owner, host, used, start, size) for start, size, host, used in memories]
        ends = sorted((view.start, view.start + view.size) for view in views)
        gaps = zip([0, *(end for _, end in ends)], [*(at for at, _ in ends), 1 << 32], strict=True)
        views += [View(owner, None, None, start, end - start) for start, end in gaps if start < end]
        self._owner.views[: len(views)] = views
        for view in self._owner.views[: len(views)]:
            if view.host:
                self.engine.mem_map_ptr(view.start, view.size, uc.UC_PROT_ALL, view.host)
            else:
                data = c_void_p(ctypes.addressof(view))
                hooks = _function(load), data, _function(store), data
                _check(uclib.uc_mmio_map(self.engine._uch, view.start, view.size, *hooks))


def _function(name: str) -> c_void_p:
    return ctypes.cast(getattr(library(), name), c_void_p)


def _check(error: int) -> None:
    if error:
        raise EmulatorLost(f"Unicorn failed: {UcError(error)}.")
