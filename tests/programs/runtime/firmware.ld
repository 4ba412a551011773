/* CODE_START, RAM_START and RAM_SIZE come from the command line. */
ENTRY(_start)
SECTIONS {
    .text CODE_START : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.srodata*) . = ALIGN(8); }
    .ARM.exidx : { *(.ARM.exidx*) }
    .init_array : { __init_array_start = .; KEEP(*(.init_array)) __init_array_end = .; }
    _sidata = ALIGN(8);
    .data RAM_START : AT(_sidata) {
        _sdata = .;
        *(.data*)
        __global_pointer$ = . + 0x800;
        *(.sdata*)
        . = ALIGN(8);
        _edata = .;
    }
    .bss (NOLOAD) : { _sbss = .; *(.sbss*) *(.bss*) *(COMMON) . = ALIGN(8); _ebss = .; }
    _tls = _ebss;
    _heap_start = _ebss + 64;
    _estack = RAM_START + RAM_SIZE;
}
