"""Serves semihosting calls at breakpoints: QEMU's service opens host files, and cannot replay."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from unconcealer.arch import exits
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.firmware import firmware
from unconcealer.core.history import Intervention
from unconcealer.core.results import Stop
from unconcealer.core.target import (
    Halt,
    Machine,
    Registers,
    Target,
    Trap,
    Traps,
    read_integer,
    read_string,
)
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.firmware.console import ConsoleInput

_OPEN, _CLOSE, _WRITEC, _WRITE0, _WRITE, _READ, _READC, _ISERROR, _ISTTY, _SEEK = range(1, 11)
_FLEN, _CLOCK, _TIME, _ERRNO, _GET_CMDLINE, _HEAPINFO = 0x0C, 0x10, 0x11, 0x13, 0x15, 0x16
_ELAPSED, _TICKFREQ = 0x30, 0x31

_STDIN, _STDOUT, _FEATURES_FILE = 1, 2, 3
_FEATURES = b"SHFB\x03"  # exit statuses, and stderr
_NO_ACCESS = 13
_INSTRUCTIONS_PER_SECOND = 62_500_000
_LONGEST_TRANSFER = 1 << 20
_FIXED_RESULTS = {_CLOSE: 0, _SEEK: 0, _ERRNO: _NO_ACCESS, _TICKFREQ: _INSTRUCTIONS_PER_SECOND}


@dataclass(frozen=True)
class Reply:
    result: int | None
    """None for a call that returns nothing, which spares a write."""
    output: bytes = b""
    writes: tuple[tuple[int, bytes], ...] = ()
    exit_code: int | None = None


class Semihosting:
    def __init__(self, driver: Driver, sites: dict[int, int], console_input: ConsoleInput) -> None:
        self._driver = driver
        self._sites = sites
        self._host = Host(driver.context, driver.timeline.target, console_input.take)
        self._traps = frozenset(Trap("execute", site) for site in sites)

    async def traps(self) -> Traps:
        return self._traps

    async def react(self, halt: Halt) -> Stop | None:
        return None

    async def instruction_hook(self) -> Stop | bool:
        driver, timeline = self._driver, self._driver.timeline
        registers = await timeline.target.read_registers()
        if (after := self._sites.get(registers["pc"])) is None:
            return False
        if (reply := await self._host.serve(registers, timeline.now.time)) is None:
            await driver.idle()
            return True
        if reply.exit_code is not None:
            stop = await driver.stop_here("exit")
            stop.exit_code = reply.exit_code
            return stop
        *earlier, last = reply.writes or [(0, b"")]
        for write in earlier:  # an intervention holds one range
            await timeline.change(self._returning(*write), partial(_store, *write))
        first = driver.context.architecture.argument_registers[0]
        await timeline.change(
            replace(self._returning(*last), register=None if reply.result is None else first),
            lambda target: self._host.deliver(target, reply, after),
        )
        return True

    def _returning(self, address: int, data: bytes) -> Intervention:
        written = range(address, address + len(data))
        now = self._driver.timeline.now
        return Intervention(now, "a semihosting call returned it", written, is_users=False)


async def _store(address: int, data: bytes, target: Target) -> None:
    await target.write_memory(address, data)


class Host:
    """The only files are the console and the list of features."""

    def __init__(
        self, context: ProgramContext, target: Machine, take_keys: Callable[[int], bytes]
    ) -> None:
        self._target = target
        self._take_keys = take_keys
        self._word = context.architecture.word_size
        self._first, self._second = context.architecture.argument_registers[:2]

    async def serve(self, registers: Registers, time: int) -> Reply | None:
        """None while the call waits for input."""
        operation, argument = registers[self._first], registers[self._second]
        try:
            if operation in (exits.SYS_EXIT, exits.SYS_EXIT_EXTENDED):
                return await self._exit(operation, argument)
            return await self._serve(operation, argument, time)
        except MemoryFault:
            return Reply(-1)

    async def deliver(self, target: Target, reply: Reply, after: int) -> None:
        for address, data in reply.writes:
            await target.write_memory(address, data)
        if reply.result is not None:
            await target.write_register(self._first, reply.result % (1 << 8 * self._word))
        await target.write_register("pc", after)
        firmware(target).print(reply.output)

    async def _exit(self, operation: int, argument: int) -> Reply:
        block = await self._words(argument, exits.exit_block_words(operation, self._word))
        return Reply(0, exit_code=exits.semihosted_exit(argument, block))

    async def _serve(self, operation: int, argument: int, time: int) -> Reply | None:
        target = self._target
        if operation == _WRITEC:
            return Reply(None, await target.read_memory(argument, 1))
        if operation == _WRITE0:
            return Reply(None, await read_string(target, argument, _LONGEST_TRANSFER))
        if operation == _READC:
            return Reply(key[0]) if (key := self._take_keys(1)) else None
        if operation in (_CLOCK, _TIME):
            return Reply(time * (100 if operation == _CLOCK else 1) // _INSTRUCTIONS_PER_SECOND)
        if operation == _ELAPSED:
            return await self._filled(0, argument, time.to_bytes(8, "little"))
        if operation in (_OPEN, _WRITE, _READ):
            return await self._transfer(operation, *await self._words(argument, 3))
        if operation not in (_ISERROR, _ISTTY, _FLEN, _GET_CMDLINE, _HEAPINFO):
            return Reply(_FIXED_RESULTS.get(operation, -1))
        (word,) = await self._words(argument, 1)
        if operation == _HEAPINFO:
            return await self._filled(0, word, bytes(4 * self._word))
        if operation == _GET_CMDLINE:
            return await self._command_line(argument)
        if operation == _FLEN:
            return Reply(len(_FEATURES) if word == _FEATURES_FILE else 0)
        return Reply(exits.exit_code(word) < 0 if operation == _ISERROR else word != _FEATURES_FILE)

    async def _command_line(self, block: int) -> Reply:
        """It is empty. The block's second word goes in as the room, and comes out as the length."""
        buffer, room = await self._words(block, 2)
        if not room:
            return Reply(-1)
        reply = await self._filled(0, buffer, b"\0")
        return Reply(0, writes=(*reply.writes, (block + self._word, bytes(self._word))))

    async def _transfer(self, operation: int, first: int, second: int, length: int) -> Reply | None:
        if operation == _OPEN:
            name = await read_string(self._target, first, 32)
            console = _STDIN if second < 4 else _STDOUT
            return Reply({b":tt": console, b":semihosting-features": _FEATURES_FILE}.get(name, -1))
        if operation == _WRITE:
            text = await self._target.read_memory(second, min(length, _LONGEST_TRANSFER))
            return Reply(length - len(text), text)
        if first == _FEATURES_FILE:  # libraries read the magic, and then the one byte after it
            data = _FEATURES[:length] if length >= 4 else _FEATURES[4 : 4 + length]
        elif not (data := self._take_keys(length)) and length:
            return None
        return await self._filled(length - len(data), second, data)

    async def _filled(self, result: int, address: int, data: bytes) -> Reply:
        await self._target.read_memory(address, len(data))
        return Reply(result, writes=((address, data),) if data else ())

    async def _words(self, address: int, count: int) -> list[int]:
        places = range(address, address + count * self._word, self._word)
        return [await read_integer(self._target, place, self._word) for place in places]
