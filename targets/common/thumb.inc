/* Macros that let one source serve ARMv6-M and ARMv7-M.
 *
 * They own two registers, tmp and mask. A mask is given as one byte and applies to all four bytes of a
 * word. Thumb-2 has such masks as immediates; ARMv6-M loads them, and the assembler tracks which is loaded. */
    .syntax unified
    .thumb

#if __ARM_ARCH_ISA_THUMB >= 2
    .equ    THUMB2, 1
#else
    .equ    THUMB2, 0
#endif

#ifdef LEAKBENCH_SHARES
    .equ    SHARES, LEAKBENCH_SHARES
#else
    .equ    SHARES, 1
#endif
    .equ    WORD, 4 * SHARES        @ bytes from one word of a share to its next
    .equ    EACH_BYTE, 0x01010101

tmp     .req    r4
mask    .req    r5

/* The push also replaces whatever share the previous function left on the store bus. */
.macro function name, high_registers=0
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type   \name, %function
\name:
    .set    saves_high, \high_registers
    forget_mask
    .if saves_high && THUMB2
    push    {r4-r11, lr}
    .else
    push    {r4-r7, lr}
    .if saves_high
    mov     r4, r8
    mov     r5, r9
    mov     r6, r10
    mov     r7, r11
    push    {r4-r7}
    .endif
    .endif
.endm

/* In a masked build no share outlives the function: the pop clears the other registers and the load bus. */
.macro return
    .if SHARES > 1
    .irp    register, r0, r1, r2, r3
    movs    \register, #0           @ leak: the next function may put the other share in this register
    .endr
    mov     r12, r0                 @ leak: likewise
    lsls    r0, r0, #1              @ leak: likewise on the shifter
    cmp     r0, r0                  @ leak: likewise on both operand ports
    .endif
    .if saves_high && THUMB2
    pop     {r4-r11, pc}
    .else
    .if saves_high
    pop     {r4-r7}
    mov     r8, r4
    mov     r9, r5
    mov     r10, r6
    mov     r11, r7
    .endif
    pop     {r4-r7, pc}
    .endif
.endm

.macro end_function name
    .ltorg
    .size   \name, . - \name
.endm

/* Masked rounds are too long for the branch of ARMv6-M. Clobbers lr there. */
.macro jump label
    .if THUMB2 || SHARES == 1
    b       \label
    .else
    bl      \label
    .endif
.endm

/* Needed wherever control flow joins. */
.macro forget_mask
    .set    loaded_mask, 0
.endm

.macro load_mask bits
    .if THUMB2 == 0 && loaded_mask != (\bits)
    ldr     mask, =(\bits) * EACH_BYTE
    .set    loaded_mask, \bits
    .endif
.endm

/* x &= bits */
.macro keep_bits x, bits
    .if THUMB2
    and     \x, \x, #(\bits) * EACH_BYTE
    .elseif loaded_mask == ((\bits) ^ 0xff)
    bics    \x, mask
    .else
    load_mask \bits
    ands    \x, mask
    .endif
.endm

/* x ^= (source << left) & bits, where left may be negative and no kept bit changes its byte. */
.macro xor_bits x, source, left, bits
    .if THUMB2 && (\left) >= 0
    and     tmp, \source, #((\bits) >> (\left)) * EACH_BYTE
    eor     \x, \x, tmp, lsl #(\left)
    .elseif THUMB2
    and     tmp, \source, #((\bits) << (0 - (\left))) * EACH_BYTE
    eor     \x, \x, tmp, lsr #0 - (\left)
    .else
    .if (\left) > 0
    lsls    tmp, \source, #(\left)
    .elseif (\left) < 0
    lsrs    tmp, \source, #0 - (\left)
    .else
    movs    tmp, \source
    .endif
    keep_bits tmp, \bits
    eors    \x, tmp
    .endif
.endm

/* Exchanges the given bits of b with the bits of a that lie distance higher. */
.macro swap_bits a, b, distance, bits
    .if (\distance) == 0
    .if THUMB2
    eor     tmp, \a, \b
    .else
    movs    tmp, \a
    eors    tmp, \b
    .endif
    keep_bits tmp, \bits
    eors    \b, \b, tmp
    eors    \a, \a, tmp
    .elseif THUMB2
    eor     tmp, \b, \a, lsr #\distance
    keep_bits tmp, \bits
    eor     \b, \b, tmp
    eor     \a, \a, tmp, lsl #\distance
    .else
    lsrs    tmp, \a, #\distance
    eors    tmp, \b
    keep_bits tmp, \bits
    eors    \b, tmp
    lsls    tmp, tmp, #\distance
    eors    \a, tmp
    .endif
.endm

/* Rotates each listed register right by amount, modulo 32. */
.macro rotate_right amount, registers:vararg
    .if (\amount) & 31
    .if THUMB2 == 0
    movs    tmp, #(\amount) & 31
    .endif
    .irp    register, \registers
    .if THUMB2
    ror     \register, \register, #(\amount) & 31
    .else
    rors    \register, tmp
    .endif
    .endr
    .endif
.endm
