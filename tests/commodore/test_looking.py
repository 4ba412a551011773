"""Memory, chips, the screen, media and the other machines."""

import base64
import io
import struct
import subprocess

import pytest
from PIL import Image

from support import client
from support.commodore import Vice
from support.selection import quick_among
from unconcealer.core.settings import Settings
from unconcealer.machines.commodore import MODELS


def test_memory(c64):
    c64("memory.write", address="$C000", data=[1, 1, 1, 0x11])
    c64.failure("memory.write", address="$C000", data=[9, 9, 256])
    assert c64("memory.search", start=0xC000, end=0xC003, pattern=[1, 1], mask=[255, 15])[
        "matches"
    ] == ["$C000", "$C001", "$C002"]
    ranges = {"range1_start": 0xC000, "range1_end": 0xC002, "range2_start": 0xC001}
    assert c64("memory.compare", mode="ranges", **ranges)["differences"] == [
        {"address": "$C002", "current": 1, "reference": 0x11}
    ]
    assert c64.peek("$FFFF", 3)[1:] == c64.peek(0, 2)
    assert c64.peek("$FFFA", 2, bank="rom") != c64.peek("$FFFA", 2)
    assert {"name": "ram", "number": 1} in c64("memory.banks")["banks"]
    assert c64("memory.read", address=0, size=65536)["next_address"] == 8192
    assert "65536" in c64.failure("memory.read", address=0, size=65537)
    for port, kinds in ((0x35, "ram io ram"), (0x33, "rom rom rom"), (0x34, "ram ram ram")):
        c64("memory.write", address=1, data=[port])
        found = [c64("memory.map", start=at, end=at)["regions"] for at in (0xA000, 0xD000, 0xE000)]
        assert [regions[0]["type"] for regions in found] == kinds.split()


def test_chips(c64):
    c64("sprite.set", sprite=1, x=300, enabled=True, multicolor=True, color=7)
    assert (c64.peek("$D002"), c64.peek("$D010"), c64.peek("$D015")) == ([44], [2], [2])
    assert c64("sprite.get")["sprite_1"]["x"] == 300
    c64("cia.set_state", cia2={"port_a": 2, "ddr_a": 3}, cia1_registers=[{"offset": 3, "value": 5}])
    assert c64("cia.get_state")["cia1"]["ddr_b"] == c64.peek("$DC03")[0] == 5
    c64("vicii.set_state", memory_pointers=0x24, border_color=2, irq_raster_line=50)
    state = c64("vicii.get_state")
    assert (state["screen_address"], state["25_rows"], state["border_color"]) == ("$4800", True, 2)
    c64("memory.write", address="$4BF9", data=[3])
    c64("memory.write", address="$40C0", data=[0b00011011, 0, 0])
    assert c64("sprite.inspect", sprite_number=1)["bitmap"].startswith("..@@##%%" + "." * 16 + "\n")
    assert _picture(c64, "vice.sprite.inspect", sprite_number=1, format="png_base64").size == (
        24,
        21,
    )
    c64("memory.write", address="$4800", data=[8, 9])
    assert c64("display.read_text")["lines"][0].startswith("HI")
    c64("sid.set_state", voice1={"frequency": 0x1234, "control": 0x21}, filter_mode_volume=0x1F)
    sound = c64("sid.get_state")
    assert (sound["voices"][1]["frequency"], sound["voices"][1]["sawtooth"]) == (0x1234, True)
    assert (sound["volume"], sound["lowpass"], c64.peek("$D407")) == (15, True, [0x34])
    c64("run_until", address="irq")
    assert c64("vicii.get_state")["raster_line"] == 50
    c64.frames(2)
    picture, size = _picture(c64, "vice.display.screenshot"), c64("display.get_dimensions")
    red, green, blue = picture.getpixel((2, 2))
    assert picture.size == (size["width"], size["height"]) == (384, 272)
    assert red > max(green, blue)


def _picture(vice, tool, **arguments):
    return Image.open(
        io.BytesIO(base64.b64decode(vice.debugger.raw(tool, **arguments).content[1].data))
    )


@pytest.mark.parametrize("kind", quick_among(["d64", "d71", "d81"], "d64"))
def test_a_disk_loads_intact_despite_input(vice, tmp_path, kind):
    free = {"d64": 664, "d71": 1328, "d81": 3160}[kind]
    disk, data = tmp_path / f'my "disk".{kind}', bytes(range(256)) * 4
    (tmp_path / "data").write_bytes(b"\0\xc0" + data)
    command = ["c1541", "-format", "test,01", kind, disk, "-write", tmp_path / "data", "data"]
    subprocess.run(command, check=True, capture_output=True)
    vice("start")
    vice("disk.attach", unit=9, path=str(disk))
    (tmp_path / "cut.d64").write_bytes(disk.read_bytes()[:9999])
    assert "cut short" in vice.failure("disk.attach", unit=9, path=str(tmp_path / "cut.d64"))
    listing = vice("disk.list", unit=9)
    assert listing["files"] == [{"name": "DATA", "type": "PRG", "blocks": 5}]
    assert (listing["disk_name"], listing["blocks_free"]) == ("TEST", free - 5)
    track = 40 if kind == "d81" else 18
    assert vice("disk.read_sector", unit=9, track=track, sector=0)["data"].startswith(
        f"{track:02X}"
    )
    vice("keyboard.type", text='LOAD"DATA",9,1\nPRINT "DONE"\n')
    assert vice.shows("LOADING")
    for _ in range(4):
        vice("keyboard.matrix", key="LSHIFT", hold_frames=1)
        vice.frames(5)
    assert vice.shows("\nDONE")
    assert bytes(vice.peek("$C000", len(data))) == data
    assert vice.debugger.find_last_write(address="$C3FF")["writes"][0]["new_value"] == "$FF"
    vice("disk.detach", unit=9)
    vice.failure("disk.list", unit=9)


@pytest.mark.full
def test_looking_at_the_serial_port_does_not_disturb_a_load(vice, tmp_path):
    disk, data = tmp_path / "a.d64", bytes(range(256)) * 4
    (tmp_path / "data").write_bytes(b"\0\xc0" + data)
    command = ["c1541", "-format", "test,01", "d64", disk, "-write", tmp_path / "data", "data"]
    subprocess.run(command, check=True, capture_output=True)
    vice("start")
    vice("disk.attach", unit=8, path=str(disk))
    vice("keyboard.type", text='LOAD"DATA",8,1\nPRINT "DONE"\n')
    assert vice.shows("LOADING")
    vice("cycles.stopwatch", action="reset")
    vice("execution.run")
    while vice("cycles.stopwatch", action="read")["cycles"] < 3_000_000:
        page = vice.peek("$DD00", 256)
        assert (page[0] & 3, page[2], page[0xF2]) == (3, 0x3F, 0x3F)
    assert vice.shows("\nDONE")
    assert bytes(vice.peek("$C000", len(data))) == data


def test_every_medium_starts(vice, build, tmp_path):
    prg = build("commodore/hardware.s", "c64").path
    disk, tape, cartridge = (tmp_path / name for name in ("a.d64", "a.t64", "a.crt"))
    subprocess.run(["c1541", "-format", "a,1", "d64", disk, "-write", prg, "a"], check=True)
    body = prg.read_bytes()[2:]
    entry = struct.pack("<BBHH2xI4x16s", 1, 0x82, 0x801, 0xC3C6, 0x60, b"A".ljust(16))
    tape.write_bytes(b"C64 tape image file".ljust(32) + b"\0\1\1\0\1\0" + bytes(26) + entry + body)
    (tmp_path / "rom").write_bytes(b"\x09\x80\x09\x80\xc3\xc2\xcd80\x4c\x09\x80".ljust(8192))
    subprocess.run(
        ["cartconv", "-t", "normal", "-i", tmp_path / "rom", "-o", cartridge], check=True
    )
    assert vice("start", program=str(cartridge))["location"]["address"] == "$8009"
    assert vice("memory.map", start=0x8000, end=0x8000)["regions"][0]["type"] == "cartridge"
    vice("checkpoint.add", start=0x80D)
    for path in (prg, disk, tape):
        vice("autostart", path=str(path))
        while vice("ping")["execution"] == "running":
            pass
        assert (vice("registers.get")["PC"], bytes(vice.peek(0x801, len(body)))) == (0x80D, body)
    vice("autostart", path=str(cartridge))
    assert vice("run_until", frames=3)["PC"] == 0x8009


ROM_KIB = {
    "c128": {"kernal": 16, "basiclo": 16, "basichi": 16, "chargen": 8, "kernal64": 8, "basic64": 8},
    "vic20": {"kernal": 8, "basic": 8, "chargen": 4},
    "plus4": {"kernal": 16, "basic": 16, "functionlo": 16, "functionhi": 16},
    "pet": {"kernal": 4, "basic": 12, "editor": 2, "chargen": 2},
    "cbm2": {"kernal": 8, "basic": 16, "chargen": 4},
    "scpu64": {"scpu64": 64, "chargen": 4},
    "c64dtv": {"kernal": 8, "basic": 8, "chargen": 4},
    "x64": {"kernal": 8, "basic": 8, "chargen": 4},
}


def rom(kib, machine):
    """At $F000: inc $80, for ever."""
    image = bytearray(b"\xea" * kib * 1024)
    if kib >= 4:
        prologue = b"\x8d\x3e\xff\x8d\xd0\xfd" if machine == "plus4" else b"\xea" * 6
        code = b"\x78" + prologue + b"\xe6\x80\x4c\x07\xf0"
        image[-0x1000 : -0x1000 + len(code)], image[-6:] = code, b"\0\xf0" * 3
    if machine == "c128" and kib == 16:  # the Z80 hands over
        image[0x1000:0x100E] = bytes.fromhex("3e003200ff0105d53eb1ed7918fe")
    if machine == "scpu64" and kib == 64:
        image[0xFC90:0xFC93] = b"\x4c\x00\xf0"
    return image


@pytest.mark.parametrize("machine", quick_among(ROM_KIB, "c128", "vic20"))
def test_other_machines_run_on_generated_roms(tmp_path, machine):
    with client.in_process(Settings(rom_dir=tmp_path, snapshot_dir=tmp_path)) as debugger:
        vice, model = Vice(debugger), MODELS[machine]
        assert next(iter(model.roms.values())) in vice.failure("start", machine=machine)
        for role, kib in ROM_KIB[machine].items():
            (tmp_path / role).write_bytes(rom(kib, machine))
        vice("start", machine=machine)
        assert vice("run_until", address="$F007")["reached"]
        vice("execution.step")
        vice("registers.set", register="PC", value=0xF007)
        vice("memory.write", address=0x80, data=[5])
        vice("registers.set", register="X", value=9)
        vice("snapshot.save", name="s")
        assert vice("execution.step", count=4)["registers"]["X"] == 9
        changes = vice("memory.compare", mode="snapshot", snapshot_name="s", start=0x80, end=0x80)
        assert vice.peek(0x80) == [7]
        assert machine == "cbm2" or changes["differences"][0]["reference"] == 5
        assert vice("memory.map")["regions"][-1]["end"] == "$FFFF"
        assert _picture(vice, "vice.display.screenshot").width >= 320
        if not model.has("VIC-II"):
            assert "has no VIC-II" in vice.failure("sprite.get")


@pytest.mark.full
def test_a_drive_has_its_own_stopwatch(tmp_path):
    for role, kib in {**ROM_KIB["x64"], "dos1541": 16}.items():
        (tmp_path / role).write_bytes(rom(kib, "c64"))
    with client.in_process(Settings(rom_dir=tmp_path)) as debugger:
        vice = Vice(debugger)
        vice("start")
        vice("cycles.stopwatch", action="reset", memspace="drive8")
        vice("run_until", cycles=985_248)
        assert abs(vice("cycles.stopwatch", action="read", memspace="drive8")["cycles"] - 1e6) < 200
        assert "no CPU" in vice.failure("cycles.stopwatch", action="read", memspace="drive9")


def test_a_basic_program_runs_from_a_disk_that_a_snapshot_keeps(vice, tmp_path):
    prg, disk = tmp_path / "a.prg", tmp_path / "a.d64"
    subprocess.run(["petcat", "-w2", "-o", prg], input=b'10 print "hello"\n', check=True)
    subprocess.run(["c1541", "-format", "a,1", "d64", disk, "-write", prg, "hi"], check=True)
    assert "no file" in vice.failure("autostart", path=str(disk), program="other")
    vice("autostart", path=str(disk), program="h*")
    assert vice.shows("\nHELLO")
    vice("snapshot.save", name="s", include_disks=True, include_roms=True)
    vice("disk.detach", unit=8)
    disk.unlink()
    vice("snapshot.load", name="s")
    assert vice("disk.list", unit=8)["files"][0]["name"] == "HI"


@pytest.mark.parametrize("machine", quick_among(["x64", "c64dtv", "c128"], "x64"))
def test_the_c64s_relatives_take_its_input(tmp_path, machine):
    for role, kib in ROM_KIB[machine].items():
        (tmp_path / role).write_bytes(rom(kib, machine))
    with client.in_process(Settings(rom_dir=tmp_path)) as debugger:
        vice = Vice(debugger)
        vice("start", machine=machine)
        # Scans row 7 and both ports into $80 to $82.
        scan = "a9ff8d02dc a97f8d00dc ad01dc8580 a9ff8d00dc ad01dc8581 ad00dc8582 4c0020"
        vice("memory.write", address=0x2000, data=list(bytes.fromhex(scan)))
        vice("registers.set", register="PC", value=0x2000)
        vice("keyboard.matrix", key="SPACE")
        is_up = not debugger.raw("vice.joystick.set", port=1, direction="up").is_error
        assert is_up == (machine != "c64dtv")
        vice("joystick.set", port=2, direction="down")
        vice.frames(1)
        assert [~value & 0x1F for value in vice.peek(0x80, 3)] == [0x10 | is_up, is_up, 2]
        vice("keyboard.restore")
        assert vice("run_until", address="$F000", frames=1)["reached"]
