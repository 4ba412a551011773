"""Running, checkpoints, logs and input, as the emulated program sees them."""

import asyncio
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from py65.devices.mpu6502 import MPU

from support.client import number
from unconcealer.core.settings import Settings
from unconcealer.core.target import Trap
from unconcealer.sessions.request import Request
from unconcealer.sessions.workbench import Workbench

FRAME = 312 * 63


def test_stopwatch_steps_and_registers(c64):
    c64.frames(1)  # the frame in which the screen went off still has bad lines
    c64("registers.set", register="I", value=1)
    c64("registers.set", register="pc", value=c64.address("timed"))
    c64("cycles.stopwatch", action="reset")
    assert c64("execution.step", count=3)["registers"]["Y"] == 99
    assert c64("run_until", address="timed_end")["reason"] == "address"
    assert c64("cycles.stopwatch", action="reset_and_read")["previous_cycles"] == 501
    assert 0 <= c64("run_until", cycles=123_456)["cycles_elapsed"] - 123_456 < 7
    assert "0 to 255" in c64.failure("registers.set", register="A", value=256)
    c64("registers.set", register="PC", value="call")
    assert c64("execution.step", stepOver=True)["PC"] == c64.address("call") + 3


def test_log_trace_held_key_and_checkpoint_work_together(c64, tmp_path):
    log = c64("interrupt.log.start")["log_id"]
    file = tmp_path / "a trace.txt"
    trace = c64("trace.start", output_file=str(file), max_instructions=100_000)["trace_id"]
    c64("checkpoint.add", start="raster", stop=False)
    c64("memory.write", address="breaks_wanted", data=[7])
    c64("keyboard.key_press", key="Space", hold_frames=5)
    for _ in range(3):
        c64("keyboard.restore")
    c64.frames(25)
    c64("run_until", address="loop")
    entries = c64("interrupt.log.stop", log_id=log)["entries"]
    irqs, nmis, breaks, _, space_frames = c64.peek("irqs", 5)
    assert (nmis, breaks, space_frames) == (3, 7, 5)
    assert Counter(e["type"] for e in entries) == {"irq": irqs, "nmi": nmis, "brk": breaks}
    assert {e["raster_line"] for e in entries if e["type"] == "irq"} <= {100, 101}
    assert {e["pc"] for e in entries if e["type"] == "brk"} == {f"${c64.address('trap'):04X}"}
    assert c64("checkpoint.list")["checkpoints"][0]["hit_count"] == irqs
    assert c64("interrupt.log.read", log_id=log, since_index=4)["entries"] == entries[4:]
    assert c64("trace.stop", trace_id=trace)["instructions_recorded"] == 100_000
    lines = [(int(line[1:5], 16), line[7:]) for line in file.read_text().splitlines()]
    sizes = {"imp": 1, "acc": 1, "abs": 3, "abx": 3}
    length = {
        row["address"]: sizes.get(MPU.disassemble[int(row["instruction"][:2], 16)][1], 2)
        for row in c64("disassemble", address="main", count=90)["lines"]
    }
    handlers = {c64.address("irq"), c64.address("nmi")}
    assert len(lines) == 100_000
    for (pc, text), (following, _) in pairwise(lines):
        if following not in handlers and text not in ("RTS", "RTI"):
            assert following == pc + length[pc] or text.endswith(f"${following:04X}")


def test_a_filtered_trace_ends_at_a_checkpoint_and_spares_other_files(c64, tmp_path):
    file = tmp_path / "trace"
    file.write_text("precious")
    assert "left alone" in c64.failure("trace.start", output_file=str(file))
    file.write_text("")
    span = {"pc_filter_start": "keep", "pc_filter_end": "keep", "include_registers": True}
    c64("trace.start", output_file=str(file), **span)
    c64("watch.add", address="port2")
    for _ in range(2):
        assert c64("run_until", frames=9)["reason"] == "checkpoint"
    assert [line[25:29] for line in file.read_text().splitlines()] == [
        f"X={x:02}" for x in range(8)
    ]


def test_keys_and_joysticks_reach_the_ports_and_the_past(c64, debugger):
    def scanned():
        c64.frames(1)
        return [~value & 0xFF for value in c64.peek("matrix", 10)]

    c64("keyboard.key_press", key="a", modifiers=["shift"])
    c64("keyboard.matrix", row=7, col=4)
    assert scanned() == [0, 0x84, 0, 0, 0, 0, 0, 0x10, 0, 0]
    c64("keyboard.key_release", key="A", modifiers=["shift"])
    c64("keyboard.matrix", key="space", pressed=False)
    c64("joystick.set", port=1, direction="up-left", fire=True)
    c64("joystick.set", port=2, direction=["down", "right"])
    assert scanned()[8:] == [0x15, 0x0A]
    assert debugger.find_last_write(address="port1")["writes"][0]["new_value"] == "$EA"
    c64("joystick.set", port=1)
    c64("registers.set", register="V", value=0)
    assert scanned()[8:] == [0, 0x0A]


@pytest.mark.parametrize(
    "condition",
    [".X == 5 && y != #0", "x + 1 == %110 || A == 1", "@(irqs + 1) == 0 && X & 7 == $5"],
)
def test_conditions_have_precedence(c64, condition):
    number = c64("checkpoint.add", start="keep")["checkpoint_num"]
    c64("checkpoint.set_condition", checkpoint_num=number, condition=condition)
    for bad in ("X ==", "X = 1", "nobody", "(" * 65 + "1" + ")" * 65, "1+" * 2048 + "1", "1\nquit"):
        c64.failure("checkpoint.set_condition", checkpoint_num=number, condition=bad)
    c64("checkpoint.set_ignore_count", checkpoint_num=number, count=2)
    assert c64("run_until", frames=1)["reason"] == "checkpoint"
    assert c64("registers.get")["X"] == 5
    assert c64("checkpoint.list")["checkpoints"][0]["hit_count"] == 3


def test_groups_nested_ranges_and_snapshot_rings(c64):
    for start, end in (("rows", "timed"), ("row", "row"), ("keep", "keep")):
        c64("checkpoint.add", start=start, end=end, stop=start == "keep")
    c64("checkpoint.group.create", name="g", checkpoint_ids=[1])
    assert c64("checkpoint.group.add", group="g", checkpoint_ids=[1, 2])["added"] == 1
    assert c64("run_until", frames=1)["PC"] == c64.address("keep")
    c64("checkpoint.group.toggle", group="g", enabled=False)
    c64("checkpoint.delete", checkpoint_num=2)
    c64("checkpoint.toggle", checkpoint_num=3, enabled=False)
    listed = c64("checkpoint.group.list")
    assert (listed["groups"][0]["disabled_count"], listed["total"]) == (1, 1)
    c64("checkpoint.add", start="raster", stop=False)
    c64("snapshot.save", name="r_002", description="mine")
    c64("checkpoint.set_auto_snapshot", checkpoint_id=4, snapshot_prefix="r", max_snapshots=2)
    c64.frames(5)
    c64("checkpoint.clear_auto_snapshot", checkpoint_id=4)
    c64.frames(2)
    assert [s["name"] for s in c64("snapshot.list")["snapshots"]] == ["r_002", "r_005", "r_006"]


def test_backtrace_skips_pushed_data_and_crosses_interrupts(c64):
    c64("run_until", address="keep")
    c64("keyboard.restore")
    c64("run_until", address="nmi")
    frames = c64("backtrace", include_locals=True)["frames"]
    assert [(f["type"], f["symbol"]) for f in frames[:3]] == [
        ("nmi", "keep+3"),
        ("jsr", "call"),
        ("jsr", "loop"),
    ]
    assert len(frames[2]["locals"]) == 2


def test_snapshots_compare_load_and_refuse_damage(c64):
    path = Path(c64("snapshot.save", name="s")["path"])
    c64("memory.fill", start="$E000", end="$E004", pattern=[1, 2])
    changes = c64("memory.compare", mode="snapshot", snapshot_name="s")["differences"]
    assert [(d["address"], d["current"]) for d in changes[:2]] == [("$E000", 1), ("$E001", 2)]
    data, before = path.read_bytes(), c64("registers.get")
    for damaged in (data[:70000], b"", data.replace(b"CIA2", b"XIA2")):
        path.with_name("bad.vsf").write_bytes(damaged)
        assert "Save it again" in c64.failure("snapshot.load", name="bad")
    assert (c64.peek("$E000", 2), c64("registers.get")) == ([1, 2], before)
    c64("checkpoint.add", start="irq")
    c64("snapshot.load", name="s.vsf")
    assert c64("memory.compare", mode="snapshot", snapshot_name="s")["total_differences"] == 0
    assert c64("run_until", frames=2)["reason"] == "checkpoint"


def test_a_jam_pauses_and_a_reset_recovers(c64):
    c64("memory.write", address="rows", data=[2])
    assert c64("run_until", frames=2)["reason"] == "jam"
    c64("machine.reset", run_after=False)
    assert c64("registers.get")["PC"] == int.from_bytes(c64.peek("$FFFC", 2), "little")
    assert c64.peek("rows") == [2]
    c64("keyboard.type", text='print "the quick brown fox jumps"\\n')
    assert c64.shows("\nTHE QUICK BROWN FOX JUMPS")


@pytest.mark.full
def test_a_step_on_a_jam_leaves_the_history_whole(c64, debugger):
    c64("memory.write", address="rows", data=[2])
    assert debugger.continue_execution()["fault"]["fault_type"] == "jam"
    debugger.step(instruction=True)
    assert debugger.build_causal_chain()["state"] == "crashed"


@pytest.mark.full
def test_a_brk_that_was_run_through_is_still_explained(c64, debugger):
    c64("memory.write", address="rows", data=[0])
    c64("run_until", frames=20)
    found = debugger.build_causal_chain()
    assert found["state"] == "crashed"
    assert number(found["chain"][0]["location"]["address"]) == c64.address("rows")


def test_another_video_standard_has_shorter_frames(c64):
    assert c64("machine.config.set", resources={"MachineVideoStandard": "NTSC"})["machine_reset"]
    c64.failure("machine.config.set", resources={"KernalName": "x"})
    c64.failure("machine.config.set", resources={"VICIIModel": 99})
    assert c64("machine.config.get")["video_standard"] == "NTSC"
    assert c64("run_until", frames=10)["cycles_elapsed"] // 10 == 263 * 65
    assert c64.shows("READY.")


def test_a_raised_irq_waits_for_the_flag_and_comes_once(build):
    async def irqs_counted():
        async with Workbench(Settings()) as workbench:
            session = await workbench.start(Request(str(build("commodore/hardware.s", "c64").path)))
            target, place, counts = session.target, session.context.resolve, []
            await target.play(1 << 40, frozenset({Trap("execute", place("loop"))}))
            await target.write_memory(0xD01A, b"\0")
            await target.write_register("p", 0x24)
            await target.raise_interrupt("irq")
            for _ in range(2):
                await target.play(await target.time() + 3 * FRAME)
                counts += await target.read_memory(place("irqs"), 1)
                await target.write_register("p", 0x20)
            return counts

    before, after = asyncio.run(irqs_counted())
    assert after == before + 1


def test_the_log_keeps_up_while_running_freely(c64):
    log = c64("interrupt.log.start", types=["irq"], max_entries=5)["log_id"]
    c64("memory.write", address="breaks_wanted", data=[2])
    c64("execution.run")
    while c64("interrupt.log.read", log_id=log)["total_interrupts"] < 10:
        assert c64("ping")["execution"] == "running"
    c64("execution.pause")
    cycles = [entry["cycle"] for entry in c64("interrupt.log.stop", log_id=log)["entries"]]
    assert [round((b - a) / FRAME) for a, b in pairwise(cycles)] == [1] * 4
    assert c64.peek("breaks") == [2]
