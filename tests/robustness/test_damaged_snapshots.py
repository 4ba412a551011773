"""A stored snapshot that has been damaged is loaded or refused, and the session lives on."""

import random

import pytest

from support.demos import SCORES, THERMOSTAT
from unconcealer.formats.vsf import Snapshot

BUGS = ("internal", "emulator_lost")


def failure_of(debugger, tool, /, **arguments):
    result = debugger.raw(tool, **arguments)
    return result.content[0].text if result.is_error else ""


def test_firmware_snapshots(debugger, tmp_path):
    debugger.start_session(elf_path=str(THERMOSTAT), machine="mps2-an385")
    debugger.save_snapshot(name="a")
    (file,) = tmp_path.rglob("*.snapshot")
    chance, original = random.Random(0), file.read_bytes()
    state = original.index(b"}\n")
    for _ in range(60):
        at = chance.randrange(chance.choice([state, len(original)]))
        rest = chance.choice([b"", bytes([original[at] ^ 0x80]) + original[at + 1 :]])
        file.write_bytes(original[:at] + rest)
        assert not failure_of(debugger, "list_snapshots")
        assert failure_of(debugger, "load_snapshot", name="a").startswith("invalid_argument")
    file.write_bytes(original)
    debugger.load_snapshot(name="a")


def test_the_descriptions_of_commodore_snapshots(debugger, tmp_path):
    (folder := tmp_path / "snapshots").mkdir()
    texts = [
        b"",
        b"[]",
        b"null",
        b"[" * 100_000,
        b"\xff\xfe{",
        b'{"created": ' + b"9" * 5000 + b"}",
    ]
    texts += [b'{"description": %s}' % v for v in (b"1e999", b"{}", b"null", b'"\\ud800"')]
    for number, text in enumerate(texts):
        (folder / f"{number}.vsf").touch()
        (folder / f"{number}.json").write_bytes(text)
    assert len(debugger.call("vice.snapshot.list")["snapshots"]) == len(texts)


@pytest.mark.full
def test_commodore_snapshots_with_a_module_cut_short(debugger, tmp_path):
    debugger.start_session(elf_path=str(SCORES))
    debugger.call("vice.snapshot.save", name="a")
    file, failures = tmp_path / "snapshots/a.vsf", {}
    original = file.read_bytes()
    for module in Snapshot(original).modules:
        snapshot = Snapshot(original)
        del snapshot[module.name].body[len(module.body) // 4 :]
        file.write_bytes(bytes(snapshot))
        failures[module.name] = failure_of(debugger, "vice.snapshot.load", name="a")
    assert {name: text for name, text in failures.items() if text.startswith(BUGS)} == {}
    assert failures["MAINCPU"]
