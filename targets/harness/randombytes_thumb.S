@ void randombytes(unsigned char *buffer, unsigned long long length); ARMv6-M, clobbers r0 to r3.
@ In assembly because compiled code would push the caller's registers, and with them shares, back to back.

    .syntax unified
    .thumb
    .equ    NEXT_MASK, 8                @ offsets in harness_operation
    .equ    MASKS_END, 12

@ Copies r2 bytes from r1 to r0, last first, and returns.
.macro copy load, store, step
1:  subs    r2, #\step
    \load   r3, [r1, r2]
    \store  r3, [r0, r2]
    bne     1b
    bx      lr
.endm

    .section .text.randombytes, "ax", %progbits
    .balign 4
    .global randombytes
    .type   randombytes, %function
randombytes:
    cmp     r2, #0
    beq     .Ldone
    ldr     r3, =harness
    ldr     r1, [r3, #NEXT_MASK]
    adds    r1, r1, r2
    str     r1, [r3, #NEXT_MASK]
    ldr     r3, [r3, #MASKS_END]
    cmp     r1, r3
    bhi     .Lexhausted
    subs    r1, r1, r2
    movs    r3, r0
    orrs    r3, r1
    orrs    r3, r2
    lsls    r3, r3, #30
    bne     .Lunaligned
    copy    ldr, str, 4
.Lunaligned:
    copy    ldrb, strb, 1
.Lexhausted:
    movs    r3, #0
2:  subs    r2, #1
    strb    r3, [r0, r2]
    bne     2b
.Ldone:
    bx      lr
    .ltorg
    .size   randombytes, . - randombytes
