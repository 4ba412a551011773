ENTRY(_start)
SECTIONS {
    .text 0x80000000 : { KEEP(*(.start)) *(.text*) *(.rodata*) }
    .bss 0x80010000 : { *(.sbss*) *(.bss*) }
    stack_top = 0x80020000;
}
