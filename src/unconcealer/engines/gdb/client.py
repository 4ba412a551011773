"""One GDB process."""

import asyncio
import socket
from pathlib import Path
from typing import Any

from unconcealer.core.errors import InvalidArgument, MemoryFault, Timeout, Unsupported
from unconcealer.engines.channel import PATIENCE
from unconcealer.engines.gdb.rsp_server import RspServer
from unconcealer.engines.process import ProcessGroup, find_program
from unconcealer.wire import gdb_mi

INSTALL = (
    "Variables and C expressions need it: install it (Debian: apt install gdb-multiarch; "
    "macOS: brew install gdb), or give it with --gdb-path."
)
_NAMES = {
    "cortex-m": ("gdb-multiarch", "arm-none-eabi-gdb", "gdb"),
    "riscv": ("gdb-multiarch", "riscv64-unknown-elf-gdb", "riscv-none-elf-gdb", "gdb"),
}
_SETTINGS = (
    *("may-call-functions off", "confirm off", "width 0", "backtrace past-main on"),
    *("print elements 200", "print entry-values no", "language c", "stack-cache off"),
    "code-cache off",
)
_LONGEST_REPLY = 1 << 26


def find_gdb(architecture: str, given: Path | None) -> Path:
    for name in _NAMES.get(architecture, _NAMES["riscv"]):
        try:
            return find_program(name, given, INSTALL)
        except Unsupported:
            if given:
                raise Unsupported(f"There is no GDB at {given}.", INSTALL) from None
    raise Unsupported("GDB is not installed.", INSTALL)


class GdbDied(Unsupported):
    """As GDB 13 does when it prints an array of Rust's enums. The next question starts another."""


class Gdb:
    def __init__(self, program: Path, processes: ProcessGroup) -> None:
        self._processes = processes
        self._socket, theirs = socket.socketpair()
        quiet = ("-nx", "-q", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off")
        with theirs:
            self._process = processes.spawn(
                [program, "--interpreter=mi2", *quiet], terminal=theirs.fileno()
            )
        self._writer: asyncio.StreamWriter | None = None
        self._server: asyncio.Server | None = None
        self.console = ""
        """What the last command printed."""

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive

    async def connect(self, symbols: Path, server: RspServer) -> None:
        self._reader, self._writer = await asyncio.open_connection(
            sock=self._socket, limit=_LONGEST_REPLY
        )
        address = self._processes.new_socket()
        self._server = await asyncio.start_unix_server(server.serve, address)
        try:
            for setting in _SETTINGS:
                await self.ask(f"-gdb-set {setting}")
            await self.ask(f"-file-exec-and-symbols {symbols.name}")
            await self.ask(f"-target-select remote {address.name}")
        except GdbDied as error:
            raise Unsupported(error.message, INSTALL) from None
        except InvalidArgument as error:
            raise Unsupported(
                f"This GDB cannot read the program: {error.message}", INSTALL
            ) from None

    async def command(self, text: str) -> str:
        await self.ask(f"-interpreter-exec console {gdb_mi.quote(text)}")
        return self.console

    async def ask(self, command: str) -> dict[str, Any]:
        assert self._writer
        self._writer.write(f"{command}\n".encode())
        try:
            async with asyncio.timeout(PATIENCE):
                status, values = await self._reply()
        except TimeoutError:
            self.close()
            raise Timeout("GDB took too long.", "Ask for a smaller value.") from None
        except BaseException:  # a late reply would be taken for the next command's
            self.close()
            raise
        if status != "error":
            return values
        message = values["msg"].rstrip(".")[:500] + "."
        if message.startswith("Cannot access memory"):
            raise MemoryFault(message, "Check the pointer.")
        if message.startswith(("Cannot call functions", "Could not find operator")):
            hint = "Functions and C++ operators are never called. Name a variable or a member."
            raise InvalidArgument(message, hint)
        raise InvalidArgument(message, "list_locals shows the names of a frame.")

    def close(self) -> None:
        self._process.kill()
        if self._server:
            self._server.close()
        (self._writer or self._socket).close()

    async def _reply(self) -> gdb_mi.Reply:
        self.console = ""
        while line := await self._line():
            if line.startswith("^"):
                return gdb_mi.parse_reply(line)
            if line.startswith("~"):
                self.console += gdb_mi.unquote(line[1:].strip())
        hint = "Ask for a part of the value, or give a newer GDB with --gdb-path."
        raise GdbDied(self._process.lost().message, hint)

    async def _line(self) -> str:
        try:
            return (await self._reader.readline()).decode("latin-1")
        except ConnectionError:
            return ""
