"""The remote target that GDB sees: any stopped machine, with the registers of any frame."""

import asyncio
from dataclasses import dataclass, field

from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import DebuggerError, MemoryFault
from unconcealer.core.firmware import FirmwareMachine
from unconcealer.core.target import Machine, Registers
from unconcealer.wire import rsp

KNOWN_TO_GDB = ("cortex-m", "riscv32", "riscv64")

_ARM_SYSTEM = ("msp", "psp", "control", "primask", "basepri", "faultmask", "cfsr", "hfsr", "vtor")
_RISCV_SYSTEM = ("mstatus", "mie", "mip", "mtvec", "mepc", "mcause", "mtval", "mscratch")
_RISCV_FLOATS = (
    *(f"ft{n}" for n in range(8)),
    *("fs0", "fs1", *(f"fa{n}" for n in range(8))),
    *(f"fs{n}" for n in range(2, 12)),
    *(f"ft{n}" for n in range(8, 12)),
)
_TYPES = {"pc": "code_ptr", "sp": "data_ptr"}


@dataclass
class View:
    """What GDB is shown. Its writes are only collected."""

    machine: Machine | None = None
    registers: Registers = field(default_factory=dict)
    holds_floats: bool = True
    """Whether the machine's floats are the frame's, where `registers` lacks them."""
    memory_writes: list[tuple[int, bytes]] = field(default_factory=list)
    register_writes: dict[str, int] = field(default_factory=dict)
    failure: DebuggerError | None = None


class RspServer:
    def __init__(self, context: ProgramContext, unwinds_exceptions: bool = False) -> None:
        """GDB follows a frame on the process stack only if it is told which register that is."""
        self.view = View()
        word = context.architecture.word_size
        if context.architecture.name == "cortex-m":
            stacks = "org.gnu.gdb.arm.m-system" if unwinds_exceptions else "unconcealer.stacks"
            architecture, core = "arm", [*context.architecture.core_registers]
            features = {
                "org.gnu.gdb.arm.m-profile": dict.fromkeys(core, 4),
                "org.gnu.gdb.arm.vfp": {f"d{n}": 8 for n in range(16)} | {"fpscr": 4},
                stacks: dict.fromkeys(_ARM_SYSTEM[:2], 4),
                "unconcealer.system": dict.fromkeys(_ARM_SYSTEM[2:], 4),
            }
        elif context.architecture.name == "xtensa":  # only for the names of its registers
            architecture, core = "xtensa", [*(f"a{n}" for n in range(16)), "sp", "pc"]
            features = {"unconcealer.core": dict.fromkeys(core, 4)}
        else:
            architecture, core = f"riscv:rv{8 * word}", [*context.architecture.core_registers]
            features = {
                "org.gnu.gdb.riscv.cpu": dict.fromkeys(core, word),
                "org.gnu.gdb.riscv.fpu": dict.fromkeys(_RISCV_FLOATS, 8),
                "org.gnu.gdb.riscv.csr": dict.fromkeys(_RISCV_SYSTEM, word),
            }
        self._core = core
        self.sizes = {name: size for sizes in features.values() for name, size in sizes.items()}
        self._description = _describe(architecture, features)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        decoder = rsp.Decoder()
        try:
            while data := await reader.read(1 << 16):
                for packet in decoder.feed(data):
                    writer.write(rsp.ACKNOWLEDGE + rsp.encode(await self.reply(packet)))
        except ConnectionError:
            pass
        finally:
            writer.close()

    async def reply(self, packet: str) -> str:
        try:
            return await self._answer(packet)
        except MemoryFault:
            return "E14"
        except DebuggerError as error:
            self.view.failure = error
            return "E01"

    async def _answer(self, packet: str) -> str:
        view, command, rest = self.view, packet[:1], packet[1:]
        if packet.startswith("qSupported"):
            return "PacketSize=4000;qXfer:features:read+"
        if packet.startswith("qXfer:features:read:"):
            start, length = _numbers(packet.rpartition(":")[2])
            return (
                "lm"[start + length < len(self._description)] + self._description[start:][:length]
            )
        if command == "g":
            absent = None if view.machine else 0  # what a dump lacks must not pass for 0
            return "".join(self._hex(name, view.registers.get(name, absent)) for name in self._core)
        if command == "p":
            name = list(self.sizes)[int(rest, 16)]
            return self._hex(name, await self._register(name))
        if command == "P":
            number, _, digits = rest.partition("=")
            value = int.from_bytes(bytes.fromhex(digits), "little")
            view.register_writes[list(self.sizes)[int(number, 16)]] = value
            return "OK"
        if command == "m":
            return (await self._read(*_numbers(rest))).hex()
        if command == "M":
            place, _, digits = rest.partition(":")
            address, length = _numbers(place)
            await self._read(address, length)
            view.memory_writes.append((address, bytes.fromhex(digits)))
            return "OK"
        return {"?": "S05", "H": "OK"}.get(command, "")

    async def _register(self, name: str) -> int | None:
        machine = self.view.machine
        if name in _ARM_SYSTEM + _RISCV_SYSTEM:
            return (await machine.read_system_registers()).get(name) if machine else None
        if name in self.view.registers:
            return self.view.registers[name]
        if not isinstance(machine, FirmwareMachine) or not self.view.holds_floats:
            return None
        return (await machine.read_named_registers([name])).get(name)

    async def _read(self, address: int, length: int) -> bytes:
        if not self.view.machine:
            raise MemoryFault("No machine is in view.")
        data = bytearray(await self.view.machine.read_memory(address, length))
        for start, written in self.view.memory_writes:
            for offset, byte in enumerate(written, start - address):
                if 0 <= offset < length:
                    data[offset] = byte
        return bytes(data)

    def _hex(self, name: str, value: int | None) -> str:
        value, size = self.view.register_writes.get(name, value), self.sizes[name]
        return "xx" * size if value is None else (value % 256**size).to_bytes(size, "little").hex()


def _numbers(text: str) -> tuple[int, int]:
    first, second = text.split(",")
    return int(first, 16), int(second, 16)


def _describe(architecture: str, features: dict[str, dict[str, int]]) -> str:
    text = f"<target><architecture>{architecture}</architecture><osabi>none</osabi>"
    for feature, sizes in features.items():
        text += f'<feature name="{feature}">'
        for name, size in sizes.items():
            is_float = size == 8 and feature.endswith(("vfp", "fpu"))
            kind = "ieee_double" if is_float else _TYPES.get(name, "int")
            text += f'<reg name="{name}" bitsize="{8 * size}" type="{kind}"/>'
        text += "</feature>"
    return text + "</target>"
