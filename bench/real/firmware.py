"""Builds a library and its workload for a board, and runs the result in the debugger."""

import asyncio
import functools
import hashlib
import subprocess

from real.packages import CACHE

from support.building import PLATFORMS, RUNTIME, Built, clang_for
from unconcealer.core.settings import Settings
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.dispatcher import call

CONFIGURATIONS = [(platform, level) for platform in ("m3", "rv32") for level in ("-Og", "-O2")]
_FAILURES = {"fault": "crash", "lockup": "crash", "assertion": "assertion"}
BY_CLANG = "+clang"  # after a platform's name

_RAM_SIZE = 0x100000
_STRICT = ("-Wall", "-Wextra", "-Werror")
# A mistake that the compiler points out would not have reached the debugger.
_CHECKS = ("-Werror", "-Wtautological-compare")
_NEWLIB = ("--specs=nosys.specs", "-u", "_printf_float", "-u", "_scanf_float")


class BuildError(Exception):
    pass


def build(library, platform, level, changed=None):
    """`changed` is a file that stands in for the unit of its name. The program goes beside it."""
    board = board_of(platform)
    objects = dict(_unchanged_objects(library, platform, level))
    output = unchanged_path(library, platform, level)
    if changed:
        output = changed.with_name("firmware.elf")
        objects[changed.name] = changed.with_suffix(".o")
        flags = (*_CHECKS, *_flags(library))
        run(*_compiler(platform, level, changed), *flags, changed, "-o", objects[changed.name])
    output.parent.mkdir(exist_ok=True)
    layout = f"CODE_START={board.code}", f"RAM_START={board.ram}", f"RAM_SIZE={_RAM_SIZE}"
    run(
        *(*board.compiler, "-nostartfiles", *(_NEWLIB if board.cpu else ())),
        *(f"-Wl,--defsym={definition}" for definition in layout),
        # The libraries also have functions for files and sockets, which no workload calls.
        "-Wl,--unresolved-symbols=ignore-all",
        *("-T", RUNTIME / "firmware.ld", "-o", output, *objects.values(), "-lm"),
    )
    return Built(output, changed or library.workload, board.machine, board.cpu)


def unchanged_path(library, platform, level):
    return CACHE / "clean" / f"{library.name}-{platform}{level}.elf"


def failure_of(stop):
    """A workload that passes spins in the start-up code until the time is up."""
    if stop.reason == "timeout":
        return None if stop.location.function == "c_start" else "hang"
    return _FAILURES.get(stop.reason)


def first_stop(built):

    async def run_to_stop():
        async with Workbench(Settings.load()) as workbench:
            await call(workbench, "start_session", built.arguments)
            return await call(workbench, "continue_execution", {"timeout": 2})

    return asyncio.run(run_to_stop())


def run(*command, folder=None):
    command = [str(part) for part in command]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="latin-1")
    if result.returncode:
        raise BuildError(result.stderr)
    return result.stdout


def board_of(platform):
    return PLATFORMS[platform.removesuffix(BY_CLANG)]


def _compiler(platform, level, source):
    board = board_of(platform)
    compiler = (*clang_for(board), "-w") if platform.endswith(BY_CLANG) else board.compiler
    # An assertion holds its file's name. With the path in it, addresses would vary by machine.
    names = (f"-fmacro-prefix-map={folder}/=" for folder in (CACHE, source.parent))
    return (*compiler, level, "-g", *names, "-c", "-xc")


def _flags(library):
    return (*library.flags, f"-I{library.folder}")


@functools.cache
def _unchanged_objects(library, platform, level):
    board = board_of(platform)
    units = {
        library.workload: (*_STRICT, "-isystem", library.folder),
        **{library.folder / unit: _flags(library) for unit in library.units},
        **{RUNTIME / unit: () for unit in ("common.c", board.startup)},
    }
    objects = {}
    for source, flags in units.items():
        command = (*_compiler(platform, level, source), *flags, source)
        key = hashlib.sha256(repr(command).encode() + source.read_bytes()).hexdigest()[:12]
        objects[source.name] = output = CACHE / "objects" / f"{source.stem}-{key}.o"
        if not output.exists():
            output.parent.mkdir(exist_ok=True)
            run(*command, "-o", output.with_suffix(".partial"))
            output.with_suffix(".partial").rename(output)
    return objects
