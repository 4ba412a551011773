"""All the sessions of one server or program."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Self

from unconcealer.arch import ARCHITECTURES, LOADERS, PROCESSORS
from unconcealer.core import progress
from unconcealer.core.board import Board
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument, Unsupported, WrongState, unknown
from unconcealer.core.program import Program
from unconcealer.core.settings import Settings
from unconcealer.debuginfo.programs import read_program
from unconcealer.engines.chip.register_map import RegisterMap
from unconcealer.engines.qemu.emulator import Qemu
from unconcealer.engines.remote.address import allowed_address
from unconcealer.engines.remote.registers import ATTACHABLE
from unconcealer.formats.svd import Device
from unconcealer.machines.chips.chip import CHIP_ARCHITECTURES, GENERIC, Chip
from unconcealer.machines.chips.choice import chip_hints, choose_chip
from unconcealer.machines.chips.suggesting import suggested_chip
from unconcealer.machines.choice import choose_board, choose_cpu, image_hints, outside_board
from unconcealer.machines.commodore import Model
from unconcealer.sessions.chip.session import ChipSession
from unconcealer.sessions.chip.stimulus import read_stimulus
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.events import Events
from unconcealer.sessions.faults import FaultPolicy
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.outside.board import BoardSession
from unconcealer.sessions.outside.dump import DumpSession
from unconcealer.sessions.outside.forking import prepare_fork
from unconcealer.sessions.outside.opening import as_it_is, open_dump
from unconcealer.sessions.outside.session import OutsideSession
from unconcealer.sessions.rebuilds import check_whole
from unconcealer.sessions.request import Request
from unconcealer.sessions.session import Session


class Workbench:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.events = Events()
        self._sessions: dict[str, Session] = {}
        """The current one is the last."""
        self._starting: dict[str, Session] = {}
        self.piped: bytes | None = None
        """What a command has read from its standard input, for the dump `-`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __iter__(self) -> Iterator[Session]:
        return iter(list(self._sessions.values()))

    def get(self, name: str | None = None) -> Session:
        if name is None:
            if not self._sessions:
                raise WrongState("No session is open.", "Call start_session first.")
            return next(reversed(self._sessions.values()))
        if name not in self._sessions:
            hint = "" if self._sessions else "None is open: call start_session."
            raise unknown("session", name, self._sessions, hint)
        return self._sessions[name]

    def select(self, name: str) -> None:
        self._sessions[name] = self._sessions.pop(self.get(name).name)

    async def start(self, request: Request) -> Session:
        request.check()
        session: Session
        if request.is_outside:
            session = self._outside_session(request)
        else:
            context = self.prepare(request)
            name = self.claim_name(request.name, context.program.path.stem)
            session = self._session_for(request, context, name)
        await self.add(session, request.stop_on_fault)
        return session

    async def fork(
        self, source: OutsideSession, name: str | None, chip: str | None, machine: str | None
    ) -> Session:
        """An emulated session that starts from the present of a board or a dump."""
        program, request = source.context.program, source.request
        if program.architecture not in LOADERS:
            kind = program.architecture.title()
            raise Unsupported(f"{kind}'s emulator has no history, so a fork would gain nothing.")
        if source.driver.is_running:
            raise WrongState(f"{source.name} is running.", "Call halt first.")
        if chip or machine:
            request = replace(request, chip=chip, machine=machine, cpu=None)
        elif not (request.chip or request.machine) and program.architecture in CHIP_ARCHITECTURES:
            request = replace(request, chip=suggested_chip(program) or GENERIC)
        request = replace(request, attach=None, dump=None, ram=None)
        # The file may have been built again since.
        context = self._context_for(request, replace(program, notes=[]))
        async with source.driver.paused():
            fork = await prepare_fork(source, context)
        session = self._session_for(request, context, self.claim_name(name, f"{source.name}-fork"))
        session.origin = partial(fork.apply, context)
        await self.add(session, request.stop_on_fault)
        start = f"Its history begins here, as a copy of {source.name}, and reset comes back here."
        session.emulator.notes += [start, *fork.notes]
        return session

    def _outside_session(self, request: Request) -> OutsideSession:
        settings = self.settings
        address = allowed_address(request.attach, settings.allow_attach) if request.attach else None
        program = self._program_for(request)
        if program.architecture not in (ATTACHABLE if address else PROCESSORS):
            raise Unsupported(
                f"{program.path.name} is a {program.architecture} program.",
                "`attach` and `dump` are for Cortex-M and RISC-V.",
            )
        dump = None
        if request.dump:
            dump = open_dump(request.dump, request.ram, program, settings, self.piped)
            if not (request.chip or request.machine):
                saved = dump.core.extras
                cpu = request.cpu or saved.cpu
                request = replace(request, chip=saved.chip, machine=saved.machine, cpu=cpu)
        if request.chip or request.machine:
            context = self._context_for(request, program)
        else:
            board = outside_board(program, "board" if address else "dump", request.cpu)
            context = ProgramContext(
                program, ARCHITECTURES[program.architecture], board, board.cpus[0]
            )
        context = replace(context, board=as_it_is(context.board))
        file = Device(settings.confine(request.svd)) if request.svd else None
        device = RegisterMap(context.board, file) if isinstance(context.board, Chip) else file
        shared = (self.claim_name(request.name, program.path.stem), context, settings, self.events)
        session: OutsideSession
        if address:
            session = BoardSession(*shared, device, address)
        else:
            assert dump
            session = DumpSession(*shared, device, dump)
        session.request = request
        return session

    def _session_for(self, request: Request, context: ProgramContext, name: str) -> Session:
        shared = (self.settings, self.events)
        if isinstance(context.board, Model):
            if request.svd:
                raise InvalidArgument("An SVD file describes no Commodore.", "Leave out `svd`.")
            commodore = CommodoreSession(name, context, *shared)
            commodore.reader = lambda: self.prepare(request).program
            commodore.request = request
            return commodore
        device = Device(self.settings.confine(request.svd)) if request.svd else None
        session: FirmwareSession
        if isinstance(context.board, Chip):
            register_map, path = RegisterMap(context.board, device), request.stimulus
            stimulus = read_stimulus(self.settings.confine(path), register_map) if path else ()
            context = replace(context, register_at=register_map.known_name)
            session = ChipSession(
                name, context, *shared, request.guard_code, register_map, stimulus
            )
        else:
            qemu = Qemu(context, self.settings)
            session = FirmwareSession(name, context, *shared, request.guard_code, device, qemu)
        session.request, session.successor = request, partial(self._succeed, session, request)
        return session

    async def _succeed(self, old: Session, request: Request) -> Session:
        context = self.prepare(request)
        if isinstance(context.board, Model):
            raise InvalidArgument(f"{request.path} is no longer firmware.", "Start a new session.")
        check_whole(old.context.program, context.program)
        new = self._session_for(request, context, old.name)
        await self._open(new, request.stop_on_fault)
        if self._sessions.get(old.name) is not old:
            await new.close()
            raise WrongState(f"{old.name} was stopped or reloaded meanwhile.")
        self._sessions[old.name] = new
        try:
            await old.driver.halt()  # so that whoever waits for its run gets an answer
        finally:
            await old.close()
        return new

    async def add(self, session: Session, stop_on_fault: FaultPolicy, selects: bool = True) -> None:
        """Opens a session. Unless it is selected, it is current only while there is no other."""
        await self._open(session, stop_on_fault)
        opened = {session.name: session}
        self._sessions = self._sessions | opened if selects else opened | self._sessions

    async def _open(self, session: Session, stop_on_fault: FaultPolicy) -> None:
        self._starting[session.name] = session
        try:
            await progress.report(f"Starting {session.context.board.name}")
            await session.open(stop_on_fault)
        except BaseException:
            await session.close()
            raise
        finally:
            self._starting.pop(session.name, None)

    async def stop(self, name: str) -> None:
        session = self._sessions.pop(self.get(name).name)
        await session.close()
        session.announce("session_ended", {})

    async def close(self) -> None:
        try:
            for session in self:
                await self.stop(session.name)
        finally:
            self.kill()

    def kill(self) -> None:
        """Ends every emulator at once, for when there is no time to wait."""
        for session in (*self._sessions.values(), *self._starting.values()):
            session.emulator.close()

    def claim_name(self, wanted: str | None, stem: str) -> str:
        taken = self._sessions.keys() | self._starting.keys()
        if len(taken) >= self.settings.max_sessions:
            raise WrongState(
                f"The limit of {self.settings.max_sessions} sessions at once is reached.",
                "Call stop_session, or raise --max-sessions.",
            )
        if wanted is None:
            stem = re.sub(r"[^\w.-]+", "_", stem)
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            return next(name for name in names if name not in taken)
        if wanted in taken:
            raise InvalidArgument(f"A session named {wanted!r} is open.", "Choose another name.")
        return wanted

    def prepare(self, request: Request) -> ProgramContext:
        return self._context_for(request, self._program_for(request))

    def _program_for(self, request: Request) -> Program:
        confine = self.settings.confine
        symbols = confine(request.symbols) if request.symbols else None
        hints = image_hints(request.machine, request.cpu, request.load_address)
        hints = chip_hints(hints, request.chip) if request.chip else hints
        return read_program(confine(request.path), symbols, hints, confine)

    def _context_for(self, request: Request, program: Program) -> ProgramContext:
        board: Board
        if request.chip:
            board = choose_chip(program, request.chip, request.cpu, request.machine)
            cpu = board.cpus[0]
        else:
            board = choose_board(program, request.machine, request.cpu)
            cpu = choose_cpu(program, board, request.cpu)
            if not request.machine and (chip := suggested_chip(program)):
                program.notes.append(
                    f"It seems to be for an {chip}, or the like. Give that as `chip` (--chip) to "
                    f"have the peripherals that {board.name} lacks."
                )
        context = ProgramContext(program, ARCHITECTURES[program.architecture], board, cpu)
        if request.entry is not None:
            program.entry, program.is_entry_given = context.resolve(request.entry), True
        return context
