"""clang, C++ and Rust, and builds that have lost detail."""

import os
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from support import building, corpus
from support.building import PROGRAMS, Built
from support.selection import quick_among
from unconcealer.debuginfo.elf.demangling import demangle
from unconcealer.runtimes.drivers import is_driver_file

CASES = corpus.all_cases()
CPLUSPLUS = ("-fno-exceptions", "-fno-rtti", "-fno-lifetime-dse")
RUSTC = os.environ.get("RUSTC", "/usr/bin/rustc")  # Debian's, which comes with its library's source
RUST = (RUSTC, "--target=thumbv7m-none-eabi", "-g", "-Copt-level=1", "-Cpanic=abort", "-Awarnings")


def cause_of(debugger, built):
    debugger.start(built)
    return debugger.build_causal_chain(timeout=300)["root_cause"]


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("platform", ["m3", "rv32"])
@pytest.mark.parametrize("name", ["loop_overrun", "local_loop_smash"])
def test_clang_names_variables_as_gcc_does(debugger, tmp_path, name, platform, level):
    causes = [
        cause_of(debugger, CASES[name].build(platform, level, tmp_path, clang=clang))
        for clang in (False, True)
    ]
    told = [(cause["location"]["line"], cause["event"].split("`")[1]) for cause in causes]
    assert told[0] == told[1]


@pytest.mark.full
@pytest.mark.parametrize("platform", ["m3", "rv32"])
@pytest.mark.parametrize(
    "name", ["copied_pointer", "grown_stack", "dead_frame", "unset_local", "across_tasks"]
)
def test_clangs_gaps_in_lines_and_locations_mislead_nobody(debugger, tmp_path, name, platform):
    case = CASES[name]
    cause = cause_of(debugger, case.build(platform, "-O2", tmp_path, clang=True))
    assert cause["location"]["line"] == case.guilty_line


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O2", "-Oz"])
@pytest.mark.parametrize(("is_loud", "marker"), [(1, "scaled"), (0, "set")])
def test_clangs_small_frames_are_no_wrecked_stack(debugger, tmp_path, level, is_loud, marker):
    flags = (*CPLUSPLUS[:2], f"-DIS_LOUD={is_loud}")
    built = building.build("languages/small_frames.cpp", "m3", tmp_path, level, flags, clang=True)
    debugger.start(built)
    suspects = debugger.build_causal_chain(timeout=300)["suspects"]
    assert suspects[0]["location"]["line"] == built.line(marker)
    assert not {"stack_imbalance", "out_of_bounds_write"} & {s["kind"] for s in suspects}


@pytest.mark.full
def test_a_stripped_program_faults_where_the_original_does(debugger, tmp_path):
    built = CASES["copied_pointer"].build("m3", "-Og", tmp_path)
    stripped = building.convert(built, "--strip-all", tmp_path / "stripped.elf")
    places = []
    for program in (built, replace(built, path=stripped)):
        debugger.start(program)
        places.append(debugger.continue_execution()["fault"]["location"]["address"])
    assert places[0] == places[1]


@pytest.mark.full
def test_cc65s_stack_overflows_into_the_program(debugger, build):
    built = build("commodore/recursion.c", "c64", "-O2")
    cause = cause_of(debugger, built)
    assert (cause["kind"], cause["location"]["line"]) == ("stack_overflow", built.line("recursion"))


@pytest.mark.parametrize("option", quick_among(["-flto", "-Os", "-s"], "-flto"))
@pytest.mark.parametrize("name", quick_among(["loop_overrun", "use_after_free"], "loop_overrun"))
def test_less_detail_gives_no_wrong_proof(debugger, tmp_path, name, option):
    case = CASES[name]
    built = building.build(case.source, "m3", tmp_path, "-O2", (option, "-u_sbrk"))
    cause = cause_of(debugger, built)
    if option == "-s":
        assert not cause or "line" not in cause["location"]
    else:
        assert cause["location"]["line"] == case.guilty_line


def objects(build, scenario):
    return build("languages/objects.cpp", "m3", "-Og", (f"-DSCENARIO={scenario}", *CPLUSPLUS))


@pytest.mark.parametrize(
    "scenario", quick_among(["DELETED", "DELETED_TWICE", "SHORT_ARRAY", "DESTROYED"], "DELETED")
)
def test_a_misused_object_is_blamed_on_its_user(debugger, build, scenario):
    built = objects(build, scenario)
    assert cause_of(debugger, built)["location"]["line"] == built.line(scenario.split("_TW")[0])


@pytest.mark.parametrize(
    ("scenario", "place"), [("UNFINISHED", "CALL"), ("TERMINATED", "TERMINATE")]
)
def test_a_pure_virtual_call_and_terminate_are_stops(debugger, build, scenario, place):
    debugger.start(built := objects(build, scenario))
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == ("assertion", built.line(place))
    diagnosis = debugger.build_causal_chain(timeout=300)
    links = (*diagnosis["chain"], *diagnosis["suspects"])
    assert built.line(scenario) in [link["location"]["line"] for link in links]


def lifetimes(folder, scenario, compiler):
    flags = (f"-DSCENARIO={scenario}", "-fno-exceptions", "-fno-rtti", "-Wl,--wrap=main")
    return building.build(
        "languages/lifetimes.cpp", "m3", folder, "-O2", flags, compiler == "clang"
    )


@pytest.mark.parametrize(
    "case",
    quick_among(
        ["EARLY-gcc", "EARLY-clang", "CAPTURED-gcc", "REGISTERED-gcc", "REGISTERED-clang"],
        "EARLY-gcc",
    ),
)
def test_an_object_that_is_used_out_of_its_time(debugger, tmp_path, case):
    scenario, compiler = case.split("-")
    built = lifetimes(tmp_path, scenario, compiler)
    cause, kind = (
        cause_of(debugger, built),
        "uninitialised" if scenario == "EARLY" else "dangling_pointer",
    )
    assert (cause["kind"], cause["location"]["line"]) == (kind, built.line(scenario))


def test_start_up_code_is_not_accused_when_main_is_never_reached(debugger, tmp_path):
    debugger.start(built := lifetimes(tmp_path, "EARLY", "gcc"))
    (finding,) = debugger.check_run()["findings"]
    assert finding["location"]["line"] == built.line("EARLY")


@pytest.mark.full
def test_a_reporter_that_clang_has_left_no_code_of_is_no_stop(debugger, tmp_path):
    debugger.start(lifetimes(tmp_path, "NONE", "clang"))
    assert debugger.continue_execution(until="finished")["reason"] == "breakpoint"


@pytest.fixture(scope="session")
def rust(tmp_path_factory):
    """`rust("index", "v0")` builds that scenario with that mangling."""
    folder = tmp_path_factory.mktemp("rust")
    root = subprocess.check_output([RUSTC, "--print=sysroot"], text=True).strip()
    core = Path(root, "lib/rustlib/src/rust/library/core")
    edition = tomllib.loads((core / "Cargo.toml").read_text())["package"]["edition"]

    def rustc(source, *options, text=None):
        command = [*RUST, f"-L{folder}", f"--out-dir={folder}", *options, source]
        subprocess.run(command, input=text, env=os.environ | {"RUSTC_BOOTSTRAP": "1"}, check=True)

    rustc(core / "src/lib.rs", "--crate-type=rlib", "--crate-name=core", f"--edition={edition}")
    builtins = b"#![no_std]\n#![feature(compiler_builtins)]\n#![compiler_builtins]"
    rustc("-", "--crate-type=rlib", "--crate-name=compiler_builtins", text=builtins)

    def built(scenario, mangling):
        source, name = PROGRAMS / "languages/panics.rs", f"{scenario}_{mangling}"
        options = ("--crate-type=staticlib", f"--crate-name={name}", f"--cfg={scenario}")
        names = ("-Zunstable-options", f"-Csymbol-mangling-version={mangling}")
        rustc(source, *options, *names, "--edition=2021", "-Coverflow-checks")
        flags = ("-umain", "-Wl,--gc-sections,--defsym=__aeabi_unwind_cpp_pr0=0")
        linked = building.build(folder / f"lib{name}.a", "m3", folder, flags=flags)
        return Built(linked.path, source, linked.machine, linked.cpu)

    return built


@pytest.mark.full
@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("index", "index out of bounds: the len is 4 but the index is 4"),
        ("unwrap", "called `Option::unwrap()` on a `None` value"),
        ("expect", "too slow for any gear"),
        ("overflow", "attempt to subtract with overflow"),
        ("message", "speed 4 is -5 below idle"),
    ],
)
def test_a_panic_is_a_stop_with_its_message(debugger, rust, scenario, message):
    debugger.start(built := rust(scenario, "legacy"))
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == ("assertion", built.line(scenario))
    assert stop["notes"] == [f"The program panicked: {message}"]
    assert debugger.build_causal_chain(timeout=300)["root_cause"]["location"]["file"].endswith(
        "panics.rs"
    )


@pytest.mark.full
def test_a_panic_whose_text_is_garbage_gets_none(debugger, rust, tmp_path):
    built, damaged = rust("expect", "legacy"), tmp_path / "damaged.elf"
    damaged.write_bytes(built.path.read_bytes().replace(b"too slow", b"\xff\x01o slow"))
    debugger.start(replace(built, path=damaged))
    (note,) = debugger.continue_execution()["notes"]
    assert note.startswith("The program panicked, in ")


@pytest.mark.full
def test_the_frame_that_panicked_is_read_as_rust(debugger, rust):
    debugger.start(rust("index", "legacy"))
    debugger.continue_execution()
    frames = debugger.backtrace()["frames"]
    level = next(frame["level"] for frame in frames if frame["function"].endswith("record"))
    assert level > 0
    assert debugger.evaluate(expression="[1, 2][1]", frame=level)["type"] == "i32"


@pytest.mark.full
@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_an_overrun_in_unsafe_rust(debugger, rust, mangling):
    debugger.start(built := rust("overrun", mangling))
    debugger.continue_execution(until="Motor::record")
    assert (
        debugger.evaluate(expression=f"overrun_{mangling}::MOTOR.steps", depth=1)["elements"][3][
            "value"
        ]
        == "0"
    )
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert cause["location"]["line"] == built.line("overrun")
    assert "MOTOR.steps" in cause["event"]


@pytest.mark.parametrize(
    ("file", "is_crate"),
    [
        ("/home/a/.cargo/registry/src/index-1949cf8c6b5b557f/heapless-0.8.0/src/vec.rs", True),
        ("C:\\cargo\\git\\checkouts\\embassy-9312dcb0ed774b29\\1\\embassy-nrf\\src\\lib.rs", True),
        ("/home/a/registry/src/main.rs", False),
    ],
)
def test_a_crate_is_not_the_programmer_s(file, is_crate):
    assert is_driver_file(file) == is_crate


@pytest.mark.parametrize(("suffix", "shown"), [(".0", ""), (".1", ".1"), (".llvm.123", "")])
def test_a_rust_static_that_llvm_has_split_keeps_its_name(suffix, shown):
    assert demangle(f"_ZN5meter5TOTAL17h0123456789abcdefE{suffix}") == f"meter::TOTAL{shown}"


SKETCH = """#include "board.h"
volatile int port, samples[300];
NOINLINE void finished() { for (;;); }
NOINLINE void report() { port++; }
int read_pin(int pin);
NOINLINE int start() {
    report(); /* NO_RETURN */
}
NOINLINE void recover() { finished(); }
NOINLINE void sample() {
    for (unsigned char n = 0; n < 300; n++) /* BYTE_INDEX */
        samples[n] = read_pin(0);
}
int main() {
    RUN; /* BAD_PIN */
    finished();
}
#line 1 "/home/a/.arduino15/packages/maker/cores/arduino/wiring.c"
__attribute__((noipa)) int read_pin(int pin) {
    if (pin > 15)
        while (1) {}
    if (*(volatile int *)0x40004004 & 2)
        return port;
    return 0;
}
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("marker", "call"),
    [("NO_RETURN", "start()"), ("BYTE_INDEX", "sample()"), ("BAD_PIN", "read_pin(16)")],
)
def test_a_sketch_s_mistake_is_put_on_its_own_line(debugger, tmp_path, marker, call):
    (source := tmp_path / "sketch.cpp").write_text(SKETCH)
    flags = (f"-DRUN={call}", "-fno-exceptions", "-fno-toplevel-reorder")
    debugger.start(built := building.build(source, "m3", tmp_path, "-Os", flags))
    if marker == "NO_RETURN":
        cause = debugger.check_run(until="finished")["findings"][0]
    elif marker == "BAD_PIN":
        cause = debugger.continue_execution(timeout=1)
        assert cause["reason"] == "assertion"
    else:
        cause = debugger.build_causal_chain(timeout=20)["root_cause"]
    assert cause["location"]["line"] == built.line(marker)
