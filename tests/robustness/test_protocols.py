"""The emulators' and GDB's replies decode to what was sent, however they are split."""

import struct

from hypothesis import given
from hypothesis import strategies as st
from robustness.properties import PIECE_SIZES, QUICK, in_pieces

from unconcealer.wire import gdb_mi, rsp, vice_monitor

BYTE, WORD, LONG = (st.integers(0, 256**size - 1) for size in (1, 2, 4))
NAME = st.text("abcxyz_", min_size=1, max_size=6)
TEXT = st.text(st.sampled_from('a7 "\\\n\0[]{}=,é€😀'), max_size=8)
MI_VALUES = st.recursive(
    TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAME, inner, max_size=3),
    max_leaves=6,
)
REGISTERS = st.fixed_dictionaries(
    {"pc": WORD, "p": BYTE.map(lambda p: p | 0x20)} | dict.fromkeys(("a", "x", "y", "sp"), BYTE)
)


@QUICK
@given(st.lists(st.text(st.sampled_from("$#}*+]a\0\n\xff")), max_size=4), PIECE_SIZES)
def test_rsp_packets(payloads, size):
    stream = b"+".join(map(rsp.encode, payloads))
    assert in_pieces(rsp.Decoder().feed, stream, size) == payloads


@QUICK
@given(BYTE, st.sampled_from(["watch", "rwatch", "awatch", "core"]), LONG, st.booleans())
def test_rsp_stop_replies(signal, field, address, has_thread):
    stop = rsp.parse_stop(f"T{signal:02x}{'thread:01;' * has_thread}{field}:{address:x};")
    assert stop == (signal, None if field == "core" else address)


@QUICK
@given(st.dictionaries(NAME, st.tuples(st.integers(0, 3), st.sampled_from([4, 8])), max_size=5))
def test_rsp_target_descriptions(registers):
    description, expected, number = "", {}, -1
    for name, (gap, size) in registers.items():
        number += 1 + gap
        stated = f' regnum="{number}"' if gap else ""
        description += f'<reg name="{name.upper()}"\n bitsize="{8 * size}"{stated}/>'
        expected[name] = (number, size)
    assert rsp.parse_registers(description) == expected


def as_mi(value):
    if isinstance(value, str):
        return gdb_mi.quote(value)
    if isinstance(value, list):
        return f"[{','.join('item=' * (n % 2) + as_mi(item) for n, item in enumerate(value))}]"
    return "{" + ",".join(f"{name}={as_mi(item)}" for name, item in value.items()) + "}"


@QUICK
@given(st.dictionaries(NAME, MI_VALUES, max_size=3))
def test_gdb_replies(values):
    line = f"^done,{as_mi(values)[1:-1]}"
    assert line.isascii() and line.isprintable()
    assert gdb_mi.parse_reply(line + "\n") == ("done", values)


@QUICK
@given(st.lists(st.tuples(BYTE, BYTE, LONG, st.binary(max_size=40)), max_size=4), PIECE_SIZES)
def test_vice_responses(responses, size):
    stream = b"".join(
        struct.pack("<BBIBBI", 2, 2, len(body), *header) + body for *header, body in responses
    )
    assert in_pieces(vice_monitor.Decoder().feed, stream, size) == responses


def vice_list(items):
    return struct.pack("<H", len(items)) + b"".join(bytes([len(item)]) + item for item in items)


@QUICK
@given(REGISTERS, WORD, BYTE, st.permutations(range(8)))
def test_vice_registers_in_any_order(registers, line, cycle, order):
    values = [*(registers[name] for name in ("a", "x", "y", "pc", "sp", "p")), line, cycle]
    numbers = [*range(6), 0x35, 0x36]
    body = vice_list([struct.pack("<BH", numbers[at], values[at]) for at in order])
    assert vice_monitor.parse_registers(body) == registers
    assert vice_monitor.parse_raster(body) == {"rl": line, "cy": cycle}


@QUICK
@given(st.dictionaries(NAME, WORD), st.lists(st.binary(min_size=3, max_size=3)))
def test_vice_banks_and_palettes(banks, colours):
    items = [struct.pack("<HB", n, len(name)) + name.encode() for name, n in banks.items()]
    assert vice_monitor.parse_banks(vice_list(items)) == banks
    assert vice_monitor.parse_palette(vice_list(colours)) == b"".join(colours)


@QUICK
@given(st.integers(5, 20), st.integers(1, 9), st.sampled_from([0, 4]))
def test_vice_displays_also_when_cut_short(width, height, missing):
    pixels = bytes(range(width * height))[: width * height - missing]
    body = struct.pack("<I6HBI", 17, width, height, 1, 2, 3, 4, 8, width * height) + pixels
    expected = (width, height, 1, 2, 3, 4, pixels + pixels[-1:] * missing)
    assert vice_monitor.parse_display(body) == expected


@QUICK
@given(st.lists(st.tuples(LONG, REGISTERS, st.binary(min_size=1, max_size=3)), max_size=3))
def test_vice_histories(entries):
    text = ""
    for clock, registers, code in entries:
        flags = (c if registers["p"] << n & 0x80 else "." for n, c in enumerate("NV-BDIZC"))
        state = "A:{a:02x} X:{x:02x} Y:{y:02x} SP:{sp:02x}".format(**registers)
        text += f".C:{registers['pc']:04x}  {code.hex(' ').upper():12}ADC $AD,X  "
        text += f"{state} {''.join(flags)} {clock:12}\n"
    assert spelt_out(vice_monitor.parse_history(text + "(C:$e5cd) ")) == entries


@QUICK
@given(st.lists(st.tuples(LONG, REGISTERS, BYTE), max_size=3), st.permutations(range(8)))
def test_vice_binary_histories(entries, order):
    sizes, body = bytes(1 + opcode % 3 for opcode in range(256)), struct.pack("<I", len(entries))
    for clock, registers, opcode in entries:
        values = [*(registers[name] for name in ("a", "x", "y", "pc", "sp", "p")), 0xFFFF, 0xFFFF]
        numbers = [*range(6), 0x35, 0x36]
        item = vice_list([struct.pack("<BH", numbers[at], values[at]) for at in order])
        item += struct.pack("<QBB", clock, 4, opcode) + b"\1\2\xff"
        body += bytes([len(item)]) + item
    expected = [(clock, r, bytes([opcode, 1, 2])[: sizes[opcode]]) for clock, r, opcode in entries]
    assert spelt_out(vice_monitor.parse_binary_history(body, sizes)) == expected


def spelt_out(history):
    return [(entry.clock, entry.registers, entry.code) for entry in history]
