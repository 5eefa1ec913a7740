@ The program needs no C library, so the same file runs on any Linux for this core and in the simulator.
    .syntax unified
    .thumb

@ Linux starts here. Moves the stack to the end of the arena, as on the other boards.
    .section .text.hal_reset, "ax", %progbits
    .global hal_reset
    .type   hal_reset, %function
hal_reset:
    add     r0, sp, #4                  @ argv
    ldr     r1, =hal_arena_end
    mov     sp, r1
    bl      program_start
    .ltorg
    .size   hal_reset, . - hal_reset

@ long linux_call(long number, long a, long b, long c, long d, long e, long f)
    .section .text.linux_call, "ax", %progbits
    .global linux_call
    .type   linux_call, %function
linux_call:
    mov     r12, sp
    push    {r4, r5, r7, lr}
    mov     r7, r0
    mov     r0, r1
    mov     r1, r2
    mov     r2, r3
    ldm     r12, {r3, r4, r5}
    svc     #0
    pop     {r4, r5, r7, pc}
    .size   linux_call, . - linux_call
