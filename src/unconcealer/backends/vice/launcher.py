"""Starting a VICE process with no window, and connecting to it."""

import asyncio
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from unconcealer.backends.link import PATIENCE
from unconcealer.backends.process import Process, Workshop
from unconcealer.backends.vice.monitor import Monitor
from unconcealer.core.errors import EmulatorLost
from unconcealer.wire.vice_monitor import Command

_LOOPBACK = "127.0.0.1"
_ATTEMPTS = 3  # another program may take a port between our choosing it and VICE's binding it
_OPTIONS = (
    *("-console", "-default", "-sounddev", "dummy", "-drive8type", "0", "-seed", "1", "-warp"),
    *("-jamaction", "0", "-monchislines", "100000"),
)


@dataclass
class Launcher:
    workshop: Workshop
    program: str
    options: Sequence[str]

    async def launch(self) -> tuple[Process, Monitor]:
        """A stopped machine."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return await self._launch()
            except EmulatorLost:
                continue
        return await self._launch()

    async def _launch(self) -> tuple[Process, Monitor]:
        binary, text = _free_ports()
        command = [
            *(self.program, *_OPTIONS, *self.options),
            *("-binarymonitor", "-binarymonitoraddress", f"ip4://{_LOOPBACK}:{binary}"),
            *("-remotemonitor", "-remotemonitoraddress", f"ip4://{_LOOPBACK}:{text}"),
        ]
        home = self.workshop.folder
        # VICE 3.10 crashes without this folder when its output is redirected.
        (home / ".local/state/vice").mkdir(parents=True, exist_ok=True)
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home)}
        process = self.workshop.spawn(command, environment=environment)
        monitor = Monitor(process.lost)
        try:
            with await _connect(process, binary) as first, await _connect(process, text) as second:
                await monitor.attach(first.dup(), second.dup())
            await monitor.request(Command.PING)
        except BaseException:
            monitor.close()
            process.kill()
            raise
        return process, monitor


def _free_ports() -> tuple[int, int]:
    with socket.create_server((_LOOPBACK, 0)) as one, socket.create_server((_LOOPBACK, 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


async def _connect(process: Process, port: int) -> socket.socket:
    deadline = asyncio.get_running_loop().time() + PATIENCE
    while process.is_alive and asyncio.get_running_loop().time() < deadline:
        try:
            return socket.create_connection((_LOOPBACK, port), PATIENCE)
        except OSError:
            await asyncio.sleep(0.005)
    raise process.lost("did not start")
