"""A Commodore program in VICE."""

from unconcealer.backends.process import Workshop, find_program
from unconcealer.backends.vice.launcher import Launcher
from unconcealer.backends.vice.roms import find_roms
from unconcealer.backends.vice.target import RAM_BANK, ViceTarget
from unconcealer.core.errors import InvalidArgument, Unsupported
from unconcealer.core.settings import Settings
from unconcealer.core.subject import Subject
from unconcealer.core.target import Trap
from unconcealer.formats.commodore.prg import BASIC_START
from unconcealer.wire.vice_monitor import Command

_INSTALL = (
    "Install VICE (Debian: apt install vice open-roms, from contrib; macOS: brew install vice), "
    "or give its folder with --vice-path."
)
_SCREEN, _READY = 0x0400, bytes([18, 5, 1, 4, 25, 46])
_KEY_BUFFER, _KEY_COUNT = 0x0277, 0xC6
_VARIABLE_POINTERS, _LOAD_END, _LAST_DEVICE = 0x2D, 0xAE, 0xBA
_BOOT_FRAMES = 500
_START_CYCLES = 5_000_000


class Vice:
    slice_seconds = 0.5
    trace_span = 6000

    def __init__(self, subject: Subject, settings: Settings) -> None:
        self._program = subject.program
        given = settings.vice_path / "x64sc" if settings.vice_path else None
        executable = find_program("x64sc", given, _INSTALL)
        rom_options, rom_note = find_roms(settings.rom_dir)
        self.version = ""
        self.notes = [rom_note]
        self._launcher = Launcher(Workshop(), str(executable), rom_options)

    async def start(self) -> ViceTarget:
        target = ViceTarget(self._launcher)
        try:
            await target.launch()
            info = await target.monitor.request(Command.INFO)
            self.version = "VICE {}.{}.{}".format(*info[1:4])
            await target.power_cycle()
            await self._wait_for_basic(target)
            await self._load(target)
            await self._run_to_entry(target)
        except BaseException:
            await target.close()
            raise
        return target

    def scratch(self) -> ViceTarget:
        return ViceTarget(self._launcher)

    def ignore_faults(self, pc: int | None) -> None:
        """No program survives a JAM, the only fault that VICE reports by itself."""

    def close(self) -> None:
        self._launcher.workshop.close()

    async def _wait_for_basic(self, target: ViceTarget) -> None:
        for _ in range(_BOOT_FRAMES):
            await target.run_frame()
            if _READY in await target.read_memory(_SCREEN, 1000):
                await target.run_frame()
                return
        raise Unsupported("The C64 did not reach READY.", "Check the ROMs, or change --rom-dir.")

    async def _load(self, target: ViceTarget) -> None:
        """Leaves memory as LOAD would."""
        address, data = self._program.segments[0]
        end = ((address + len(data)) & 0xFFFF).to_bytes(2, "little")
        await target.write_memory(address, data, RAM_BANK)
        await target.write_memory(_LOAD_END, end)
        await target.write_memory(_LAST_DEVICE, b"\x08")
        if address == BASIC_START:
            await target.write_memory(_VARIABLE_POINTERS, end * 3)

    async def _run_to_entry(self, target: ViceTarget) -> None:
        entry = self._program.entry
        command = b"RUN\r" if entry is None else b"SYS%d\r" % entry
        await target.write_memory(_KEY_BUFFER, command)
        await target.write_memory(_KEY_COUNT, bytes([len(command)]))
        if entry is not None:
            deadline = await target.time() + _START_CYCLES
            if (await target.play(deadline, frozenset({Trap("execute", entry)}))).pc != entry:
                raise InvalidArgument(
                    f"{self._program.path.name} never reached its entry point, ${entry:04X}.",
                    "Give the right one as `entry`.",
                )
