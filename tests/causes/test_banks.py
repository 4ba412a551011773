"""A C64's ROM that is needed while it is switched out."""

import pytest


@pytest.mark.parametrize(
    ("symbols", "marker"),
    [
        ("", "OUT"),
        pytest.param("MASKED CALLS", "CALL", marks=pytest.mark.full),
        pytest.param("MASKED", None, marks=pytest.mark.full),
        pytest.param("OWN_VECTOR", None, marks=pytest.mark.full),
    ],
)
def test_it_is_blamed_only_if_it_was_needed(debugger, build, symbols, marker):
    built = build("commodore/banks.s", "c64", flags=tuple(f"-D{name}" for name in symbols.split()))
    debugger.start(built)
    diagnosis = debugger.build_causal_chain(timeout=300)
    blamed = [
        s["location"]["line"] for s in diagnosis["suspects"] if s["kind"] == "rom_switched_out"
    ]
    assert diagnosis["state"] == "crashed"
    assert blamed[:1] == ([built.line(marker)] if marker else [])
