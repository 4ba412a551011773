"""A session on firmware."""

from functools import cached_property, partial

from unconcealer.arch import PROCESSORS
from unconcealer.backends.qemu.emulator import Qemu
from unconcealer.core.firmware import firmware
from unconcealer.core.settings import Settings
from unconcealer.core.subject import Subject
from unconcealer.core.target import NO_TRAPS
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.events import Events
from unconcealer.sessions.faults import FaultPolicy
from unconcealer.sessions.firmware.console import Keyboard, Screen
from unconcealer.sessions.firmware.endings import EndingSentinel, ending_functions
from unconcealer.sessions.firmware.interrupts import InterruptSentinel, explain_timeout
from unconcealer.sessions.firmware.lockups import LockupSentinel
from unconcealer.sessions.firmware.resets import reset_if_wanted
from unconcealer.sessions.firmware.semihosting import Semihosting, call_sites
from unconcealer.sessions.firmware.stores import CodeSentinel, FinisherSentinel, code_guards
from unconcealer.sessions.session import Session


class FirmwareSession(Session):
    """Tools that take this type are `unsupported` on a Commodore."""

    def __init__(
        self, name: str, subject: Subject, settings: Settings, events: Events, guards_code: bool
    ) -> None:
        self.processor = PROCESSORS[subject.architecture.name]
        self._code_guards = code_guards(subject) if guards_code else NO_TRAPS
        self._semihosting_sites = call_sites(subject.program)
        self._endings = ending_functions(subject, has_semihosting=bool(self._semihosting_sites))
        super().__init__(name, subject, Qemu(subject, settings), settings, events)

    async def open(self, stop_on_fault: FaultPolicy) -> None:
        await super().open(stop_on_fault)
        self.screen = Screen(firmware(self.target))
        self.driver.annotators.append(self.screen.annotate)

    @cached_property
    def keyboard(self) -> Keyboard:
        return Keyboard(self.driver)

    def guard(self, driver: Driver) -> None:
        lockups = LockupSentinel(driver)
        driver.rescuer = lockups.rescue
        self._guard_faults(driver).skipped = self._semihosting_sites
        driver.sentinels.insert(0, lockups)
        if self.stop_on_fault != "none":
            driver.sentinels += [CodeSentinel(driver, self._code_guards), InterruptSentinel(driver)]
        keyboard = self.keyboard if driver is self.driver else Keyboard(driver)
        semihosting = Semihosting(driver, self._semihosting_sites, keyboard)
        driver.sentinels += [EndingSentinel(driver, self._endings), semihosting, keyboard]
        driver.stand_ins += [partial(reset_if_wanted, driver.timeline), semihosting.stand_in]
        if (address := self.subject.board.finisher) is not None:
            finisher = FinisherSentinel(driver, address)
            driver.sentinels.append(finisher)
            driver.stand_ins.append(finisher.stand_in)
        driver.stand_ins.append(keyboard.stand_in)
        driver.annotators.append(partial(explain_timeout, driver))

    async def restore(self, state: bytes, description: str) -> None:
        printed = self.screen.keep()
        await super().restore(state, description)
        self.screen.resume(printed)
        self.keyboard.clear()
