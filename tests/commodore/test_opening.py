"""What loading a program must leave alone."""

import subprocess

import pytest

from support import client
from support.commodore import Vice
from unconcealer.core.settings import Settings

pytestmark = pytest.mark.full


@pytest.mark.parametrize(
    ("tool", "parameter"),
    [("start_session", "elf_path"), ("vice.start", "program"), ("vice.autostart", "path")],
)
def test_no_symbols_come_from_outside_the_workspace(build, tmp_path, tool, parameter):
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (workspace / "a.prg").write_bytes(build("counter.s", "c64").path.read_bytes())
    for link, folder, name in (("a.lbl", tmp_path, "outer"), ("a.vs", workspace, "inner")):
        (folder / name).write_text(f"al C:C000 .{name}\n")
        (workspace / link).symlink_to(folder / name)
    with client.in_process(Settings(workspace=workspace)) as debugger:
        debugger.call(tool, **{parameter: str(workspace / "a.prg")})
        vice = Vice(debugger)
        assert vice.address("inner") == 0xC000
        vice.failure("symbols.lookup", name="outer")


def test_a_failed_autostart_leaves_the_drive_as_it_was(vice, tmp_path):
    prg, old, new = (tmp_path / name for name in ("loop.prg", "old.d64", "new.d64"))
    listing = b"10 goto 10:sys 49152\n"
    subprocess.run(["petcat", "-w2", "-o", prg], input=listing, check=True)
    for disk in (old, new):
        command = ["c1541", "-format", f"{disk.stem},1", "d64", disk, "-write", prg, "loop"]
        subprocess.run(command, check=True)
    vice("start")
    assert "never reached" in vice.failure("autostart", path=str(new))
    assert "No disk" in vice.failure("disk.list", unit=8)
    vice("disk.attach", unit=8, path=str(old))
    assert "never reached" in vice.failure("autostart", path=str(new))
    assert vice("disk.list", unit=8)["disk_name"] == "OLD"
    vice("keyboard.type", text='LOAD"$",8\nLIST\n')
    assert vice.shows('"OLD ')
