/* The bootloader jumps to address 0, with interrupts off. */
    .section .vectors, "ax", @progbits
    .global hal_reset
    .type   hal_reset, @function
hal_reset:
    la      sp, hal_arena_end
    tail    hal_start
    .size   hal_reset, . - hal_reset
