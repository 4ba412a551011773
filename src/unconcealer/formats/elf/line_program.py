"""Runs a DWARF line program, about ten times as fast as pyelftools does."""

from collections.abc import Iterator

from elftools.dwarf.lineprogram import LineProgram

from unconcealer.formats.elf.skimming import read_leb

Row = tuple[int, int, int, bool]
"""An address, a file, a line, and whether a statement begins there."""

_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE = range(5)
_NEGATE_STATEMENT, _CONSTANT_ADVANCE, _FIXED_ADVANCE = 6, 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2


def sequences(program: LineProgram) -> Iterator[list[Row]]:
    """Each ends with the address after its code."""
    header = program.header
    program.stream.seek(program.program_start_offset)
    data = program.stream.read(program.program_end_offset - program.program_start_offset)
    first_special, stride = header["opcode_base"], header["minimum_instruction_length"]
    line_base, line_range = header["line_base"], header["line_range"]
    start = (0, 1, 1, bool(header["default_is_stmt"]))
    (address, file, line, is_statement), rows, at = start, list[Row](), 0
    while at < len(data):
        opcode, at = data[at], at + 1
        if opcode >= first_special:
            steps, lines = divmod(opcode - first_special, line_range)
            address, line = address + steps * stride, line + line_base + lines
            rows.append((address, file, line, is_statement))
        elif opcode == _COPY:
            rows.append((address, file, line, is_statement))
        elif opcode == _EXTENDED:
            length, at = read_leb(data, at)
            if data[at] == _SET_ADDRESS:
                address = int.from_bytes(data[at + 1 : at + length], "little")
            elif data[at] == _END_SEQUENCE:
                yield [*rows, (address, file, line, is_statement)]
                (address, file, line, is_statement), rows = start, []
            at += length
        elif opcode == _NEGATE_STATEMENT:
            is_statement = not is_statement
        elif opcode == _CONSTANT_ADVANCE:
            address += (255 - first_special) // line_range * stride
        elif opcode == _FIXED_ADVANCE:
            address, at = address + int.from_bytes(data[at : at + 2], "little"), at + 2
        else:
            operand = 0
            for _ in range(header["standard_opcode_lengths"][opcode - 1]):
                operand, at = read_leb(data, at, opcode == _ADVANCE_LINE)
            if opcode == _ADVANCE_PC:
                address += operand * stride
            elif opcode == _ADVANCE_LINE:
                line += operand
            elif opcode == _SET_FILE:
                file = operand
