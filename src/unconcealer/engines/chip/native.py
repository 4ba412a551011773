"""Our end of `core.h`."""

import ctypes
import functools
from ctypes import c_uint32, c_uint64, c_void_p
from enum import IntEnum, auto

from unconcealer.engines.native.library import MOST_GUARDS, MOST_VIEWS, View, library
from unconcealer.engines.native.shared import MOST_SPANS, Span, fields

BUS_ERROR = 1 << 32
DeviceCallback = ctypes.CFUNCTYPE(c_uint64, c_uint32, c_uint32, c_uint32, c_uint32)


class Reason(IntEnum):
    AT_TIME_LIMIT = 0
    AT_DUE = auto()
    AT_BREAKPOINT = auto()
    AT_HAND_OVER = auto()
    IS_IDLE = auto()
    BEFORE_STORE = auto()
    FETCH_FAILED = auto()
    FETCH_FORBIDDEN = auto()
    NOT_THUMB = auto()
    ACCESS_FAILED = auto()
    ACCESS_FORBIDDEN = auto()
    UNALIGNED = auto()
    UNDEFINED = auto()
    NO_COPROCESSOR = auto()
    DIVISION_BY_ZERO = auto()
    STACK_LIMIT = auto()
    DEBUG_EVENT = auto()
    EXCEPTION_RETURN = auto()
    SUPERVISOR_CALL = auto()
    HINT = auto()


class State(ctypes.Structure):
    _fields_ = (
        *fields(c_uint64, "time entry_time"),
        *fields(c_uint64, "probe_at probe_gap probe_time probe_digest memory_digest"),
        *fields(c_uint32, "probe_pc probe_misses probe_matches"),
        ("r", c_uint32 * 13),
        *fields(c_uint32, "lr pc xpsr msp psp control primask basepri faultmask fpscr"),
        *fields(c_uint32, "msplim psplim exclusive_address exclusive_size"),
        ("s", c_uint32 * 32),
    )


class Core(ctypes.Structure):
    """Without its private end."""

    _fields_ = (
        ("alarm", c_uint64),
        ("state", State),
        *fields(c_uint64, "limit due reason address"),
        *fields(c_uint64, "watched_address watched_size watched_pc watched_time"),
        *fields(c_uint64, "has_fpu is_fpu_on traps_division traps_unaligned is_interrupt_held"),
        *fields(c_uint64, "sees_accesses needs_priming primer"),
        *fields(c_uint32, "current current_code"),
        ("unicorn", c_void_p * 6),
        ("shared", c_void_p),
        ("device", DeviceCallback),
        ("views", View * MOST_VIEWS),
        ("breakpoints", Span * MOST_SPANS),
        ("watched", Span * MOST_SPANS * 2),
        ("forbidden", Span * MOST_GUARDS * 3),
        ("has_code", ctypes.c_uint8 * (1 << 19)),
    )


@functools.cache
def core_library() -> ctypes.CDLL:
    loaded = library()
    loaded.core_size.restype = ctypes.c_size_t
    loaded.core_run.argtypes = loaded.core_forget.argtypes = [c_void_p]
    loaded.core_log_entry.argtypes = [c_void_p, ctypes.c_bool, c_uint64]
    loaded.core_log_transfer.argtypes = [c_void_p, c_uint64, ctypes.c_uint, c_uint64]
    return loaded
