"""Our library in this process, for Unicorn's hooks. It mirrors `hooks.h`."""

import ctypes
import functools
from ctypes import c_uint64, c_void_p

from unconcealer.core.errors import Unsupported
from unconcealer.engines.native.build import built_library
from unconcealer.engines.native.shared import fields

MOST_VIEWS, MOST_GUARDS = 32, 512


class View(ctypes.Structure):
    _fields_ = (*fields(c_void_p, "owner host used"), *fields(c_uint64, "start size"))


@functools.cache
def library(keeps_lock: bool = True) -> ctypes.CDLL:
    """To keep the interpreter's lock makes calls back into Python cheap."""
    try:
        return (ctypes.PyDLL if keeps_lock else ctypes.CDLL)(str(built_library()))
    except OSError:
        raise Unsupported(
            "Chips need the recorder's library, which is not built.",
            "Install a C compiler (Debian: apt install gcc libc6-dev), and then unconcealer again.",
        ) from None
