"""Firmware on a chip."""

from unicorn.unicorn_py3.unicorn import uc_version

from unconcealer.core.chip import Stimulus
from unconcealer.core.context import ProgramContext
from unconcealer.core.history import Moment
from unconcealer.core.record import Stretch, Summary, Survey
from unconcealer.core.target import Trace
from unconcealer.engines.chip.machine import FORMAT, Setup
from unconcealer.engines.chip.memory import Image
from unconcealer.engines.chip.recorder import ChipRecorder
from unconcealer.engines.chip.register_map import RegisterMap
from unconcealer.engines.chip.target import UnicornTarget
from unconcealer.engines.chip.trials import ChipTrials
from unconcealer.engines.native.shared import Job, Log
from unconcealer.engines.process import ProcessGroup
from unconcealer.engines.rtt import control_block
from unconcealer.engines.trace_record import stretch_of


class ChipEmulator:
    slice_seconds = 0.1
    trace_span = 500
    record_span = 4_000_000

    def __init__(
        self, context: ProgramContext, register_map: RegisterMap, stimulus: Stimulus
    ) -> None:
        self._context = context
        major, minor, _ = uc_version()
        self.version = f"chip engine {FORMAT} on Unicorn {major}.{minor}"
        self.notes: list[str] = []
        self.record_notes: list[str] = []
        self._ignored_faults: set[int | None] = set()
        chip, program = register_map.chip, context.program
        self._setup = Setup(
            chip, Image(chip, program), register_map, control_block(program), stimulus
        )
        self.processes = ProcessGroup()
        """For GDB, as the chip itself needs none."""

    async def start(self) -> UnicornTarget:
        target, program = UnicornTarget(self._setup), self._context.program
        if program.is_entry_given and program.entry is not None:
            await target.write_register("pc", program.entry)
        return target

    def scratch(self) -> UnicornTarget:
        return UnicornTarget(self._setup)

    def recorder(self) -> ChipRecorder[Stretch]:
        return ChipRecorder(self._setup, Job.LOGGING, Log.take)

    def summariser(self) -> ChipRecorder[Summary]:
        return ChipRecorder(self._setup, Job.SUMMARISING, Log.take_summary)

    def surveyor(self) -> ChipRecorder[Survey]:
        return ChipRecorder(self._setup, Job.SURVEYING, Log.take_survey)

    def trials(self, start: bytes) -> ChipTrials:
        return ChipTrials(self._setup, start, self._ignored_faults)

    def stretch_of(self, trace: Trace, start: Moment) -> Stretch:
        return stretch_of(trace, start, self._context.architecture)

    def ignore_faults(self, pc: int | None) -> None:
        self._ignored_faults.add(pc)

    def close(self) -> None:
        self.processes.close()
