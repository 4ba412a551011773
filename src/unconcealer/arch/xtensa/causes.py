"""The values of EXCCAUSE that are faults."""

FAULTS = {
    0: ("illegal_instruction", "IllegalInstruction"),
    2: ("instruction_access_fault", "InstructionFetchError"),
    3: ("load_store_error", "LoadStoreError"),
    6: ("divide_by_zero", "IntegerDivideByZero"),
    8: ("privileged_instruction", "Privileged"),
    9: ("unaligned_access", "LoadStoreAlignment"),
    12: ("instruction_access_fault", "InstrPIFDataError"),
    13: ("load_store_error", "LoadStorePIFDataError"),
    14: ("instruction_access_fault", "InstrPIFAddrError"),
    15: ("load_store_error", "LoadStorePIFAddrError"),
    20: ("instruction_access_fault", "InstFetchProhibited"),
    28: ("load_access_fault", "LoadProhibited"),
    29: ("store_access_fault", "StoreProhibited"),
}
WITHOUT_ADDRESS = (0, 6, 8)
"""For these, EXCVADDR is left as it was."""
