"""Our end of `bare.c`."""

import ctypes
import functools
from ctypes import c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum

from unconcealer.core.rerun import MOST_EDITS
from unconcealer.engines.native.library import MOST_GUARDS, MOST_VIEWS, View, library
from unconcealer.engines.native.shared import Span, fields

MOST_PAGES, _MOST_READINGS, MEGABYTES = 8192, 256, 1 << 12


class Reason(IntEnum):
    ASLEEP, OUT_OF_TIME, STOPPED, FAULTED, EXITED, FINISHED = range(6)


class Edit(ctypes.Structure):
    _fields_ = fields(c_uint64, "address target source factor addend timing")


class Halfword(ctypes.Structure):
    _fields_ = (("first", c_uint64), *fields(c_uint32, "covered begun"), ("is_stop", c_uint64))


class State(ctypes.Structure):
    """Without its private end."""

    _fields_ = (
        ("unicorn", c_void_p * 6),
        *fields(c_uint64, "pc_register result_register pointer_tag page_size finisher"),
        *fields(c_uint64, "code_start code_length"),
        ("code", c_void_p),
        *fields(c_uint64, "time limit forked_at last_limit to_cover"),
        *fields(c_uint64, "round is_control gained ending pc value"),
        *fields(c_uint64, "edit_count initial_pages page_count most_pages"),
        *fields(c_uint64, "changed_code changed_code_end"),
        ("edits", Edit * MOST_EDITS),
        ("views", View * MOST_VIEWS),
        ("guards", Span * MOST_GUARDS),
        ("readings", Span * _MOST_READINGS),
        ("is_device", c_uint8 * MEGABYTES),
    )


@functools.cache
def bare_library() -> ctypes.CDLL:
    loaded = library(keeps_lock=False)
    loaded.bare_size.restype = ctypes.c_size_t
    loaded.bare_run.argtypes = [c_void_p, c_uint64]
    loaded.bare_roll_back.argtypes = [c_void_p, c_uint64, c_uint64]
    return loaded
