"""Characters that mean something to QEMU's options, GDB or VICE's monitor, in every path."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from support import building, client
from support.commodore import Vice
from unconcealer.core.settings import Settings

pytestmark = pytest.mark.full

AWKWARD = """my "best", it's é"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / AWKWARD).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def debugger(folder):
    with client.in_process(Settings(snapshot_dir=folder / AWKWARD)) as connected:
        yield connected


def copied(built, folder):
    """The program, with its symbol files."""
    for file in built.path.parent.iterdir():
        (folder / f"{AWKWARD}{file.suffix}").write_bytes(file.read_bytes())
    return str(folder / f"{AWKWARD}{built.path.suffix}")


@pytest.mark.parametrize("platform", ["m3", "rv32"])
def test_firmware(debugger, folder, platform):
    source = folder / f"{AWKWARD}.c"
    source.write_text(
        "volatile int n;\n__attribute__((noinline)) void add(int step) {\n"
        " n += step; /* ADD */\n}\nint main(void) { add(5); add(7); for (;;); }\n"
    )
    built = building.build(source, platform, folder, "-O0")
    debugger.start(built)
    assert list(folder.glob("unconcealer*"))
    debugger.set_breakpoint(location=f"{source.name}:{built.line('ADD')}")
    assert debugger.continue_execution(timeout=60)["location"]["file"] == str(source)
    debugger.save_snapshot(name="first")
    debugger.continue_execution(timeout=60)
    assert debugger.list_locals()["locals"][0]["value"] == "7"
    write = debugger.find_last_write(address="n")["writes"][0]
    assert write["location"]["line"] == built.line("ADD")
    debugger.load_snapshot(name="first")
    assert debugger.list_locals()["locals"][0]["value"] == "5"


def test_commodore(debugger, folder, build, monkeypatch):
    # VICE's monitor is given disks by a link in this folder, in commands that are Latin-1.
    (temporary := folder.with_name(AWKWARD.replace("é", "e"))).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    vice, built = Vice(debugger), build("commodore/hardware.s", "c64")
    vice("start", program=copied(built, folder))
    assert list(temporary.glob("unconcealer*"))
    assert vice("run_until", address="loop", timeout=60)["reached"]

    disk, picture, log = (folder / f"{AWKWARD}.{suffix}" for suffix in ("d64", "png", "log"))
    command = ["c1541", "-format", "a,1", "d64", "a.d64", "-write", built.path, "game"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "a.d64").rename(disk)
    vice("disk.attach", unit=8, path=str(disk))
    saved = vice("snapshot.save", name="first", include_disks=True)["path"]
    assert Path(saved).parent == folder / AWKWARD
    vice("disk.detach", unit=8)
    vice("snapshot.load", name="first")
    assert vice("disk.list", unit=8)["files"][0]["name"] == "GAME"

    assert not debugger.raw("vice.display.screenshot", path=str(picture)).is_error
    assert picture.read_bytes().startswith(b"\x89PNG")
    trace = vice("trace.start", output_file=str(log), max_instructions=20)["trace_id"]
    vice.frames(1)
    assert vice("trace.stop", trace_id=trace)["instructions_recorded"] == 20
    assert len(log.read_text().splitlines()) >= 20

    vice("autostart", path=str(disk))
    assert vice("run_until", address="loop", timeout=60)["reached"]
