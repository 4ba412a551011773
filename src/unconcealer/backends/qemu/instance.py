"""One QEMU process and its connections."""

import asyncio
import contextlib
import logging
import socket
import tempfile
from collections.abc import Sequence
from typing import Any

from qemu.qmp import EventListener, ExecuteError, QMPClient, QMPError

from unconcealer.backends.link import PATIENCE
from unconcealer.backends.process import Workshop
from unconcealer.backends.qemu.bus import Bus
from unconcealer.backends.qemu.serial import SerialPort
from unconcealer.backends.qemu.stub import Stub
from unconcealer.core.errors import EmulatorLost, Unsupported
from unconcealer.core.firmware import LockedUp
from unconcealer.formats import migration, qemu_log

# The library logs each closed connection as an error, and we close them on purpose.
logging.getLogger("qemu.qmp").setLevel(logging.CRITICAL)

# Time is the instruction count, and never waits for the host, so that runs repeat exactly.
_ICOUNT = "shift=4,sleep=off"


class Instance:
    def __init__(
        self, workshop: Workshop, command: Sequence[str], snapshot: bytes | None, replay: str = ""
    ) -> None:
        """Starts the process. `replay` holds the options to record or replay, if any."""
        self._workshop = workshop
        self._snapshot = snapshot
        self.log = workshop.new_file("log")
        self._log_read = 0
        self._qmp = QMPClient()
        self._migrations = EventListener("MIGRATION")
        self._qmp.register_listener(self._migrations)
        self.serial = SerialPort(workshop)
        self._stub_socket, stub = socket.socketpair()
        self._qmp_socket, qmp = socket.socketpair()
        self._bus_socket, bus = socket.socketpair()
        options = [
            *("-chardev", f"socket,id=stub,fd={stub.fileno()}", "-gdb", "chardev:stub"),
            *("-chardev", f"socket,id=qmp,fd={qmp.fileno()}", "-mon", "qmp,mode=control"),
            *("-chardev", f"socket,id=bus,fd={bus.fileno()}"),
            *("-object", "qtest,id=qtest,chardev=bus,log=none"),
            *("-icount", _ICOUNT + replay, "-D", self.log.name, *self.serial.options),
        ]
        if snapshot is not None:
            options += ["-incoming", "defer"]
        with stub, qmp, bus:
            inherited = [end.fileno() for end in (stub, qmp, bus)]
            self.process = workshop.spawn([*command, *options], inherited)
        self.stub = Stub(self._lost)
        self.bus = Bus(self._lost)

    async def connect(self) -> None:
        await self.stub.attach(self._stub_socket)
        await self.bus.attach(self._bus_socket)
        try:
            async with asyncio.timeout(PATIENCE):
                await self._qmp.connect(self._qmp_socket)
        except (QMPError, TimeoutError):
            raise self._lost("did not start") from None
        if self._snapshot is not None:
            await self._load(self._snapshot)
        await self.stub.prepare()

    @property
    def version(self) -> str:
        assert self._qmp.greeting
        number: Any = self._qmp.greeting.QMP.version["qemu"]
        return f"{number['major']}.{number['minor']}.{number['micro']}"

    async def execute(self, command: str, **arguments: object) -> Any:
        named = {name.replace("_", "-"): value for name, value in arguments.items()}
        try:
            async with asyncio.timeout(PATIENCE):
                return await self._qmp.execute(command, named)
        except ExecuteError as error:
            raise EmulatorLost(f"QEMU refused {command}: {error}.") from None
        except TimeoutError:
            raise self._lost("stopped answering") from None
        except (QMPError, EOFError, OSError):
            raise self._lost() from None

    async def monitor(self, command: str) -> str:
        return str(await self.execute("human-monitor-command", command_line=command))

    async def instruction_count(self) -> int:
        return int((await self.execute("query-replay"))["icount"])

    def read_log(self) -> str:
        """The whole lines that have been logged since the last call."""
        if not self.log.exists():
            return ""
        with self.log.open("rb") as log:
            log.seek(self._log_read)
            text = log.read()
        whole = text.rfind(b"\n") + 1
        self._log_read += whole
        return text[:whole].decode("latin-1")

    async def dump_devices(self) -> bytes:
        dump = self._workshop.new_file("devices")
        try:
            await self.execute("xen-save-devices-state", filename=dump.name, live=False)
            return dump.read_bytes()
        finally:
            dump.unlink(missing_ok=True)

    async def save(self) -> bytes:
        """`savevm` writes a migration stream, and unlike `migrate` works twice, and in a replay."""
        image = self._workshop.new_file("qcow2")
        try:
            image.write_bytes(migration.empty_qcow2())
            file = {"driver": "file", "filename": image.name, "cache": {"no-flush": True}}
            await self.execute("blockdev-add", driver="qcow2", node_name="state", file=file)
            complaint = await self.monitor("savevm state")
            await self.execute("blockdev-del", node_name="state")
            if complaint:
                raise Unsupported(f"QEMU could not save the machine: {complaint.strip()}")
            return migration.loadable(image.read_bytes())
        finally:
            image.unlink(missing_ok=True)

    async def close(self) -> None:
        self.process.kill()
        self.stub.close()
        self.bus.close()
        self.serial.close()
        self.log.unlink(missing_ok=True)
        with contextlib.suppress(QMPError, EOFError, OSError):
            await self._qmp.disconnect()
        self._qmp_socket.close()

    async def reset(self) -> None:
        resets = EventListener("RESET")
        with self._qmp.listen(resets):
            await self.execute("set-action", reboot="reset")
            await self.execute("system_reset")
            async with asyncio.timeout(PATIENCE):
                await resets.get()
        await self.execute("set-action", reboot="shutdown")

    def _lost(self, what: str = "ended unexpectedly") -> EmulatorLost:
        lockup = qemu_log.lockup(self.process.output())
        return LockedUp(*lockup) if lockup else self.process.lost(what)

    async def _load(self, snapshot: bytes) -> None:
        events = [{"capability": "events", "state": True}]
        await self.execute("migrate-set-capabilities", capabilities=events)
        with tempfile.TemporaryFile(dir=self._workshop.folder) as stream:
            stream.write(snapshot)
            stream.seek(0)
            try:
                self._qmp.send_fd_scm(stream.fileno())
            except (QMPError, OSError):
                raise self._lost() from None
            await self.execute("getfd", fdname="state")
        await self.execute("migrate-incoming", uri="fd:state")
        try:
            async with asyncio.timeout(PATIENCE):
                while True:
                    event: Any = await self._migrations.get()
                    if event["data"]["status"] == "completed":
                        return
                    if event["data"]["status"] == "failed":
                        raise self._lost("could not load the machine's state")
        except TimeoutError:
            raise self._lost("stopped answering") from None
