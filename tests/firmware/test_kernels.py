"""ThreadX and Zephyr, on imitations, and what FreeRTOS asserts of priorities."""

import pytest

KERNELS = {"ThreadX": "tx_thread_imitation.c", "Zephyr": "zephyr/kernel/init.c"}
STACK_SIZE = 640
full = pytest.mark.full


@pytest.fixture(params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture
def start(build, debugger):
    def started(kernel, scenario, *flags):
        defined = (f'-DKERNEL="{KERNELS[kernel]}"', f"-DSCENARIO={scenario}", *flags)
        built = build("kernels/threads.c", "m3", "-Og", defined)
        debugger.start(built)
        return built

    return started


def tasks(debugger):
    return {task["name"]: task for task in debugger.list_tasks()["tasks"]}


def place(link):
    return link["location"]["file"].rpartition("/")[2], link["location"]["line"]


def test_threads_with_their_stacks_and_waits(debugger, start, kernel):
    built = start(kernel, "HEALTHY")
    assert "task" not in debugger.continue_execution(until="main")
    assert tasks(debugger) == {}
    stop = debugger.continue_execution(until=f"threads.c:{built.line('ready')}")
    assert (stop["task"], debugger.list_tasks()["rtos"]) == ("display", kernel)

    sensor, display = (tasks(debugger)[name] for name in ("sensor", "display"))
    assert (display["state"], display["priority"]) == ("running", 3)
    assert (sensor["state"], sensor["priority"]) == ("blocked", 2)
    wait = sensor["waiting_on"]
    assert (wait["kind"], wait["name"], wait["forever"]) == ("semaphore", "never", True)
    stack = sensor["stack"]
    data = bytes.fromhex(debugger.read_memory(address=stack["start"], length=STACK_SIZE)["data"])
    paint = data[4:] if kernel == "Zephyr" else data
    assert stack["free_min"] == (len(paint) - len(paint.lstrip(paint[:1]))) // 4 * 4 > 0
    assert (stack["size"], stack["overflowed"]) == (STACK_SIZE, False)
    assert debugger.backtrace(task="sensor")["frames"][-1]["function"] == "sensor"


def test_a_scheduler_that_waits_for_work_draws_no_note_about_interrupts(debugger, start):
    built = start("ThreadX", "HEALTHY")
    debugger.continue_execution(until=f"threads.c:{built.line('ready')}")
    stop = debugger.continue_execution(timeout=0.1)
    assert stop["location"]["function"] == "_tx_thread_choose"
    each = "sensor for the semaphore `never`; display for the semaphore `never`"
    assert stop["notes"] == [f"Every task waits with no time limit: {each}."]


@pytest.mark.parametrize("kernel", ["ThreadX", pytest.param("Zephyr", marks=full)])
def test_a_deadlock(debugger, start, kernel):
    built = start(kernel, "CROSSED")
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert cause["kind"] == "deadlock"
    assert place(cause) in [("threads.c", built.line(line)) for line in ("crossed", "second")]
    assert "closed the circle" in cause["event"]


@full
@pytest.mark.parametrize("flags", [(), ("-DBARE",)])
def test_zephyr_s_mutexes_and_their_holders(debugger, start, flags):
    start("Zephyr", "CROSSED", *flags)
    debugger.continue_execution(until="idle")
    sensor, display = ("threads[0]", "threads[1]") if flags else ("sensor", "display")
    listed = tasks(debugger)
    waits = {name: listed[name]["waiting_on"] for name in (sensor, display)}
    assert {name: (wait["name"], wait["holder"]) for name, wait in waits.items()} == {
        sensor: ("screen", display),
        display: ("bus.lock", sensor),
    }
    assert listed["idle"]["state"] == "running"
    assert (listed[sensor]["stack"]["start"] is None) == bool(flags)


def test_an_overflow_that_the_kernel_reports(debugger, start, kernel):
    built = start(kernel, "DEEP")
    stop = debugger.continue_execution()
    assert (stop["reason"], place(stop)[0]) == ("assertion", "threads.c")
    assert "the stack of task 'sensor' has overflowed" in stop["notes"][0]
    assert [n for n, task in tasks(debugger).items() if task["stack"]["overflowed"]] == ["sensor"]
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert (cause["kind"], place(cause)[1]) == ("stack_overflow", built.line("recursion"))


@full
@pytest.mark.parametrize(
    ("scenario", "kind", "marker"),
    [
        ("GREEDY", "starvation", "greedy"),
        ("FREED", "use_after_free", "early"),
        ("FORGOTTEN", "deadlock", "kept"),
    ],
)
def test_other_causes(debugger, start, kernel, scenario, kind, marker):
    built = start(kernel, scenario)
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert (cause["kind"], place(cause)) == (kind, ("threads.c", built.line(marker)))


@full
def test_a_recursive_mutex_is_put_on_the_take_that_was_not_undone(debugger, start):
    built = start("Zephyr", "RETAKEN")
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert (cause["kind"], place(cause)) == ("deadlock", ("threads.c", built.line("retaken")))


@full
def test_check_finds_a_blocking_call_in_a_handler(debugger, start, kernel):
    built = start(kernel, "IN_HANDLER")
    findings = debugger.check_run(until=f"threads.c:{built.line('ready')}", timeout=300)["findings"]
    lines = {place(finding)[1] for finding in findings if finding["kind"] == "blocking_in_handler"}
    assert lines == {built.line("in handler" if kernel == "Zephyr" else "with a time limit")}


@full
def test_check_finds_a_message_that_is_too_long_for_its_local(debugger, start):
    built = start("ThreadX", "LONG_MESSAGE")
    (finding,) = debugger.check_run(until=f"threads.c:{built.line('has message')}")["findings"]
    assert (finding["kind"], place(finding)[1]) == ("out_of_bounds_write", built.line("received"))


@full
def test_a_standstill_names_the_suspended_tasks_too(debugger, start):
    built = start("ThreadX", "PARKED")
    debugger.continue_execution(until=f"threads.c:{built.line('ready')}")
    (note,) = debugger.continue_execution(timeout=0.1)["notes"]
    assert note.endswith("display for the semaphore `never`; sensor to be resumed.")


@pytest.mark.parametrize("scenario", ["STALE_BLOCK", pytest.param("HEALTHY", marks=full)])
def test_check_knows_the_pools(debugger, start, kernel, scenario):
    built = start(kernel, scenario)
    until = f"threads.c:{built.line('ready')}"
    findings = debugger.check_run(until=until, timeout=300)["findings"]
    expected = [("use_after_free", built.line("given"))] * (scenario == "STALE_BLOCK")
    assert [(finding["kind"], place(finding)[1]) for finding in findings] == expected


@full
def test_an_overwritten_record_hides_no_other(debugger, start, kernel):
    built = start(kernel, "HEALTHY")
    debugger.continue_execution(until=f"threads.c:{built.line('ready')}")
    sensor, display = (tasks(debugger)[name]["handle"] for name in ("sensor", "display"))
    debugger.write_memory(address=sensor, data="70" * (int(display, 16) - int(sensor, 16)))
    listed = debugger.list_tasks()
    priorities = {task["handle"]: task["priority"] for task in listed["tasks"]}
    assert (priorities[sensor], priorities[display]) == (None, 3)
    assert any("is overwritten" in note for note in listed["notes"])


def test_a_zephyr_thread_s_backtrace_on_risc_v(debugger, build):
    debugger.start(build("kernels/zephyr_riscv.c", "rv32"))
    assert debugger.continue_execution(until="take_over")["task"] == "other"
    frames = debugger.backtrace(task="main")["frames"]
    assert [frame["function"] for frame in frames[:2]] == ["give_way", "main"]


def test_a_panic_stops_at_the_program_s_line(debugger, start):
    built = start("Zephyr", "PANIC")
    stop = debugger.continue_execution()
    assert (stop["reason"], place(stop)) == ("assertion", ("threads.c", built.line("panic")))
    assert "a panic" in stop["notes"][0]


def priority_check(build, platform, bits, ceiling):
    return build(
        "firmware/priority_bits.c", platform, "-Og", (f"-DBITS={bits}", f"-DCEILING={ceiling}")
    )


@pytest.mark.parametrize(
    ("bits", "ceiling", "expected"),
    [
        (3, 0x50, "configPRIO_BITS and __NVIC_PRIO_BITS must be 4"),
        (4, 5, "configMAX_SYSCALL_INTERRUPT_PRIORITY must be a multiple of 0x10"),
    ],
)
def test_a_setting_that_freertos_refuses_is_named(debugger, build, bits, ceiling, expected):
    debugger.start(priority_check(build, "f1", bits, ceiling))
    assert expected in debugger.continue_execution()["notes"][-1]
    diagnosis = debugger.build_causal_chain(timeout=300)
    assert expected in diagnosis["summary"]
    assert diagnosis["root_cause"] is None


def test_the_emulator_s_priority_bits_are_not_held_against_the_program(debugger, build):
    debugger.start(priority_check(build, "m3", 3, 0x40))
    diagnosis = debugger.build_causal_chain(timeout=300)
    assert "configPRIO_BITS" in diagnosis["gap"]["summary"]
    assert "8 priority bits, where the real mps2-an385 has 3" in diagnosis["gap"]["summary"]
    assert diagnosis["root_cause"] is None


def test_the_line_that_made_an_interrupt_too_urgent(debugger, build):
    built = priority_check(build, "f1", 4, 0x50)
    debugger.start(built)
    diagnosis = debugger.build_causal_chain(timeout=300)
    cause = diagnosis["root_cause"]
    assert (cause["kind"], place(cause)[1]) == ("priority_misconfiguration", built.line("urgent"))
    assert any("configMAX_SYSCALL_INTERRUPT_PRIORITY, 0x50" in note for note in diagnosis["notes"])
