"""Failures that a language's runtime reports: C++'s exceptions and checks, and Rust's panics."""

from collections.abc import Iterator

from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.runtimes import cplusplus, rust


def throw(run: Run) -> Event | None:
    """One that no `catch` has taken. All since is the runtime's search for a handler."""
    last = run.execution.last
    thrown = max((call.start for call in run.calls.named(cplusplus.THROW)), default=-1)
    reporter = run.function_at(last)
    is_terminated = reporter is not None and reporter.name == cplusplus.TERMINATE
    is_uncaught = is_terminated and thrown >= 0 and not _is_caught(run, thrown)
    under_way = run.calls.at(thrown + 1 if is_uncaught else last).thread()
    for call in reversed([call for call in under_way if call.kind != "root"]):
        places = (run.calls.entry_point(call) or 0, run.execution.pc(call.start))  # if inlined
        names = (run.code.context.locate(at).function or "" for at in places)
        if raised := cplusplus.raised_among(names):
            return Event("library check", call.start, {"exception": raised})
    return Event("uncaught", thrown) if is_uncaught else None


def raising_line(run: Run, report: Event) -> Iterator[Finding]:
    """Unlike an assertion of the programmer's, the line that raised it is a suspect itself."""
    last = run.execution.last
    if (reporter := run.function_at(last)) and rust.is_panic(reporter.name):
        event = report._replace(name="panicked")
    elif report.name in ("library check", "uncaught"):
        event = report._replace(name="threw" if report.name == "uncaught" else "unchecked use")
    else:
        return
    is_unguarded = cplusplus.is_of_missing_value(str(report.facts.get("exception")))
    yield Finding(
        "assertion", event, broken_at=last, has_equal_rival=True, defies_trials=is_unguarded
    )


def _is_caught(run: Run, thrown: int) -> bool:
    """The runtime too begins a `catch`, before it terminates."""
    catches = (call.start for call in run.calls.named(cplusplus.CATCH) if call.start > thrown)
    return any(run.lines.of_site(run.execution.site_of[step]) is not None for step in catches)
