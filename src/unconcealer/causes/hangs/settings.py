"""The step that left a peripheral as it is. Each list of events is best first."""

from itertools import pairwise

from unconcealer.arch.model import Write
from unconcealer.causes.findings import Event
from unconcealer.causes.run import Run
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.core.chip import Request, Setting
from unconcealer.runtimes.drivers import is_driver

_LAST_WRITES = 2


def making(run: Run, setting: Setting, wait: Event) -> list[Event]:
    setup, facts = RecordedConfiguration(run), {**wait.facts, "setting": setting.text}
    own, nearby = setup.stores(setting.registers), setup.stores(setting.unit)[::-1]
    if not setting.is_command:  # a handler uses a peripheral that other code has set up
        nearby.sort(key=lambda write: run.calls.at(write.step).handler is not None)
    del nearby[_LAST_WRITES:]
    cleared = [new for old, new in pairwise(own) if _has(old, setting) and not _has(new, setting)]
    made = [
        Event("bad setting", _outside_drivers(run, w.step), facts) for w in (cleared or own)[-1:]
    ]
    endings = [Event("set-up ends", _outside_drivers(run, w.step), facts) for w in nearby]
    waiting = Event("waits regardless", _outside_drivers(run, wait.step), facts)
    is_left_out = setting.is_command and not cleared
    return [waiting, *endings] if is_left_out else [*made, *endings, waiting]


def enabling(run: Run, request: Request, storm: Event) -> list[Event]:
    """The write that last let a flag interrupt."""
    setting = request.enabling
    writes = RecordedConfiguration(run).stores(setting.registers)
    rises = [
        new
        for old, new in zip([None, *writes], writes, strict=False)
        if _has(new, setting) and not (old and _has(old, setting))
    ]
    facts = {**storm.facts, "setting": setting.text}
    return [Event("enabled flag", _outside_drivers(run, w.step), facts) for w in rises[-1:]]


def _has(write: Write, setting: Setting) -> bool:
    return bool((write.value or 0) << 8 * (write.address & 3) & setting.bits)


def _outside_drivers(run: Run, step: int) -> int:
    """A vendor's driver does what the program's call asks for."""
    for call in run.calls.at(step).thread():
        function = run.code.function_at(run.calls.entry_point(call) or 0)
        if call.kind not in ("call", "tail") or not function or not is_driver(function.name):
            break
        step = call.start
    return step
