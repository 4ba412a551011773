"""Firmware on a QEMU board."""

from unconcealer.backends.process import Workshop, find_program
from unconcealer.backends.qemu.scratch import QemuScratch, Tapes
from unconcealer.backends.qemu.target import QemuTarget, Setup
from unconcealer.core.settings import Settings
from unconcealer.core.subject import Subject
from unconcealer.formats.elf.writer import loadable_image

_SYSTEMS = {"cortex-m": "arm", "riscv32": "riscv32", "riscv64": "riscv64"}
_INSTALL = (
    "Install QEMU (Debian: apt install qemu-system-arm qemu-system-misc, and on Debian 13 "
    "qemu-system-riscv; macOS: brew install qemu), or give its folder with --qemu-path."
)
_MASK_ROM_STEPS = 32


class Qemu:
    slice_seconds = 0.4
    trace_span = 2000

    def __init__(self, subject: Subject, settings: Settings) -> None:
        self._subject = subject
        self.version = ""
        self.notes: list[str] = []
        system = _SYSTEMS[subject.program.architecture]
        name = f"qemu-system-{system}"
        in_folder = settings.qemu_path / name if settings.qemu_path else None
        given = getattr(settings, f"qemu_{system}_path") or in_folder
        program = find_program(name, given, _INSTALL)
        workshop = Workshop()
        # Our own copy, so that rebuilding the firmware cannot change a session's past.
        image = workshop.new_file("elf")
        image.write_bytes(loadable_image(subject.program))
        command = [
            *(str(program), "-M", subject.board.name, *subject.board.options),
            *(() if subject.board.has_fixed_cpu else ("-cpu", subject.cpu)),
            *("-kernel", image.name, "-S", "-nic", "none", "-display", "none", "-monitor", "none"),
            *("-action", "reboot=shutdown,shutdown=pause"),
        ]
        self._setup = Setup(workshop, command, subject.board, system != "arm")
        self._tapes = Tapes()

    async def start(self) -> QemuTarget:
        target = QemuTarget(self._setup)
        await target.launch(None)
        self.version = f"QEMU {target.instance.version}"
        if self._subject.program.architecture != "cortex-m":
            await self._leave_mask_rom(target)
        return target

    def scratch(self) -> QemuScratch:
        return QemuScratch(self._setup, self._tapes)

    def ignore_faults(self, pc: int | None) -> None:
        self._setup.ignored_faults.add(pc)

    def close(self) -> None:
        self._setup.workshop.close()

    async def _leave_mask_rom(self, target: QemuTarget) -> None:
        """RISC-V boards begin in a few instructions of QEMU's own, which ignore the entry point."""
        for _ in range(_MASK_ROM_STEPS):
            if (pc := (await target.read_registers())["pc"]) in self._subject.board.boot:
                break
            await target.step()
        entry = self._subject.program.entry
        if entry is not None and entry != pc:
            await target.write_register("pc", entry)
            self.notes.append(
                f"The board itself starts at {pc:#x}; the session starts at the entry point."
            )
