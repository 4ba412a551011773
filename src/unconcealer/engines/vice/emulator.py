"""A Commodore in VICE."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from unconcealer.arch.mos6502.trace_record import stretch_of
from unconcealer.core.errors import Unsupported
from unconcealer.core.history import Moment
from unconcealer.core.program import Program
from unconcealer.core.record import Stretch
from unconcealer.core.settings import Settings
from unconcealer.core.target import Trace
from unconcealer.engines.process import ProcessGroup, find_program
from unconcealer.engines.vice import booting
from unconcealer.engines.vice.launcher import Launcher, greet, join
from unconcealer.engines.vice.open_roms import with_patched_kernal
from unconcealer.engines.vice.roms import find_roms, place_kernal64
from unconcealer.engines.vice.target import ViceTarget
from unconcealer.formats.commodore.media import CommodoreProgram
from unconcealer.formats.vsf import Snapshot
from unconcealer.machines.commodore import MODELS, Model
from unconcealer.wire import vice_monitor as wire
from unconcealer.wire.vice_monitor import Command

_INSTALL = (
    "Install VICE (Debian: apt install vice open-roms, from contrib; macOS: brew install vice), "
    "or give its folder with --vice-path."
)
_C64_ROMS = {"kernal": (0xE000, 0x2000), "basic": (0xA000, 0x2000), "chargen": (0xD000, 0x1000)}


@dataclass(frozen=True)
class Launch:
    """How the live machine comes about."""

    has_window: bool = False
    attach: str | None = None
    """The address of the binary monitor of the user's own VICE."""
    options: tuple[str, ...] = ()
    """From the command line only: some name files and commands."""

    @property
    def is_visible(self) -> bool:
        return self.has_window or self.attach is not None


class Vice:
    slice_seconds = 0.5
    trace_span = 6000
    record_span = 150_000

    def __init__(self, model: Model, program: Program, settings: Settings, launch: Launch) -> None:
        self.version = self.release = ""
        self.notes: list[str] = []
        self.record_notes: list[str] = []
        self._model = model
        self._program = program
        self._settings = settings
        self._launch = launch
        self._options = list(launch.options)
        if not launch.attach:
            self._command  # noqa: B018 - what is missing is refused before anything is made
        self._launcher = Launcher(ProcessGroup(), self._prepare_command)
        self.live = ViceTarget(self._launcher)

    async def start(self) -> ViceTarget:
        target, launch = self.live, self._launch
        try:
            if launch.attach:
                await target.connect(await join(launch.attach))
                await self._learn_from_users_machine()
            else:
                await target.connect(await self._launcher.launch(launch.has_window))
            info = await target.monitor.request(Command.INFO)
            self.release = "{}.{}.{}".format(*info[1:4])
            self.version = f"VICE {self.release}"
            if isinstance(self._program, CommodoreProgram):
                await booting.boot(target, self._model, self._program, self._program.medium)
            elif not launch.attach:
                await booting.power_on(target, self._model)
        except BaseException:
            await target.close()
            raise
        return target

    def scratch(self) -> ViceTarget:
        return ViceTarget(self._launcher)

    def recorder(self) -> None:
        return None

    def summariser(self) -> None:
        return None

    def surveyor(self) -> None:
        return None

    def stretch_of(self, trace: Trace, start: Moment) -> Stretch:
        # A chip's registers repeat to the end of its page.
        devices = [range(chip.start, (chip.start | 0xFF) + 1) for chip in self._model.chips]
        return stretch_of(trace, start, devices)

    def ignore_faults(self, pc: int | None) -> None:
        """No program survives a JAM, the only fault that VICE reports by itself."""

    def close(self) -> None:
        self.live.disconnect()
        self._launcher.processes.close()

    def _prepare_command(self) -> list[str]:
        processes = self._launcher.processes
        place_kernal64(self._command, self._model, processes.folder)
        return with_patched_kernal(self._command, self._program, processes, self.notes)

    @functools.cached_property
    def _command(self) -> list[str]:
        name, folder = self._model.emulator, self._settings.vice_path
        executable = find_program(name, folder / name if folder else None, _INSTALL)
        roms, note = find_roms(self._model, executable, self._settings.rom_dir, self._options)
        self.notes.append(note)
        # VICE works in a private folder, where the user's relative paths would mean nothing.
        options = [str(Path(o).absolute()) if os.path.isfile(o) else o for o in self._options]  # noqa: PTH113
        return [str(executable), *roms, *options]

    async def _learn_from_users_machine(self) -> None:
        """Copies must have its ROMs, to repeat what it did."""
        target = self.live
        target.is_warping = "is on" in await target.monitor.command("warp")
        for role, (address, size) in _C64_ROMS.items() if self._model.name == "c64" else ():
            image = self._launcher.processes.new_file("rom")
            image.write_bytes(await target.read_memory(address, size, target.bank("rom")))
            self._options += [f"-{role}", str(image)]


async def identify(address: str) -> Model:
    """The machine that the user's VICE emulates. Only a snapshot says."""
    monitor, processes = await greet(address), ProcessGroup()
    try:
        file = processes.new_file("vsf")
        await monitor.request(Command.DUMP, b"\0\0" + wire.counted(os.fsencode(file)))
        name = Snapshot(file.read_bytes()).machine
    finally:
        monitor.leave([])
        processes.close()
    for model in MODELS.values():
        if model.snapshot_name == name:
            return model
    raise Unsupported(f"That VICE emulates a {name}.", f"Choose from: {', '.join(MODELS)}.")
