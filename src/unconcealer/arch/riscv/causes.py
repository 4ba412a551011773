"""The values of `mcause`."""

FAULTS = {
    0: ("instruction_misaligned", "instruction address misaligned"),
    1: ("instruction_access_fault", "instruction access fault"),
    2: ("illegal_instruction", "illegal instruction"),
    3: ("breakpoint", "ebreak"),
    4: ("load_misaligned", "load address misaligned"),
    5: ("load_access_fault", "load access fault"),
    6: ("store_misaligned", "store or atomic address misaligned"),
    7: ("store_access_fault", "store or atomic access fault"),
    12: ("instruction_page_fault", "instruction page fault"),
    13: ("load_page_fault", "load page fault"),
    15: ("store_page_fault", "store or atomic page fault"),
}
WITHOUT_ADDRESS = (2, 3)
"""For these, `mtval` holds no data address."""
INTERRUPTS = {
    1: "SupervisorSoftware",
    3: "MachineSoftware",
    5: "SupervisorTimer",
    7: "MachineTimer",
    9: "SupervisorExternal",
    11: "MachineExternal",
}
