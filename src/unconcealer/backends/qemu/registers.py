"""Reading and writing registers, among them those that QEMU's stub hides."""

import re

from unconcealer.backends.qemu.instance import Instance
from unconcealer.core.errors import Unsupported
from unconcealer.formats.migration import subsection_words
from unconcealer.wire import rsp

_CORTEX_M_STATE = (
    *("vtor", "basepri", "control", "ccr", "cfsr", "hfsr"),
    *("dfsr", "mmfar", "bfar", "mpu_ctrl", "exception"),
)
# Not `mideleg`: reading it changes it.
_RISCV_CSR = re.compile(r"[ms](status|ie|ip|tvec|epc|cause|tval|scratch)|medeleg|misa|satp|priv")


class RegisterFile:
    def __init__(self, layout: dict[str, rsp.Register]) -> None:
        self._layout = {"s0" if name == "fp" else name: place for name, place in layout.items()}
        names = list(self._layout)
        self._is_cortex_m = "xpsr" in names
        self.core = names[: names.index("xpsr" if self._is_cortex_m else "pc") + 1]

    async def read_core(self, instance: Instance) -> dict[str, int]:
        data, registers = bytes.fromhex(await instance.stub.ask("g")), {}
        for name in self.core:
            size = self._layout[name].size
            registers[name], data = int.from_bytes(data[:size], "little"), data[size:]
        return registers

    async def read_system(self, instance: Instance) -> dict[str, int]:
        if self._is_cortex_m:
            return await self._read_cortex_m_state(instance)
        replies = {
            name: await instance.stub.ask(f"p{place.number:x}")
            for name, place in self._layout.items()
            if _RISCV_CSR.fullmatch(name)
        }
        return {
            name: int.from_bytes(bytes.fromhex(reply), "little")
            for name, reply in replies.items()
            if not rsp.is_error(reply)
        }

    async def write(self, instance: Instance, name: str, value: int) -> None:
        place = self._layout.get(name)
        packet = place and f"P{place.number:x}={value.to_bytes(place.size, 'little').hex()}"
        if not packet or await instance.stub.ask(packet) != "OK":
            raise Unsupported(f"This QEMU cannot write {name}.")

    async def _read_cortex_m_state(self, instance: Instance) -> dict[str, int]:
        """From a device dump: the stub of QEMU 7.2 lacks them, and obeys the core's privilege."""
        devices = await instance.dump_devices()
        words = subsection_words(devices, "cpu/m", len(_CORTEX_M_STATE))
        masks = subsection_words(devices, "cpu/m/faultmask-primask", 2)
        other_sp = subsection_words(devices, "cpu/m/other-sp", 1)
        if not (words and masks and other_sp):
            raise Unsupported("This QEMU does not reveal the core's system registers.")
        state = dict(zip(_CORTEX_M_STATE, words, strict=True))
        is_on_process_stack = state.pop("exception") == 0 and state["control"] & 2
        sp = (await self.read_core(instance))["sp"]
        msp, psp = (other_sp[0], sp) if is_on_process_stack else (sp, other_sp[0])
        return {"msp": msp, "psp": psp, "primask": masks[1], "faultmask": masks[0], **state}
