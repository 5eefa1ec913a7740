/* rounds.h for ARMv7-M. The state moves between r2-r7 and r8-r12 with lr; r1 walks the keys, and r0 is t. */
    .syntax unified
    .thumb

#define AND(z, a, b) and \z, \a, \b
#define OR(z, a, b) orr \z, \a, \b
#define AND_NOT(z, a, b) bic \z, \a, \b
#define OR_NOT(z, a, b) orn \z, \a, \b
#define LOW r2, r3, r4, r5, r6, r7
#define HIGH r8, r9, r10, r11, r12, lr

.macro sbox x0, x1, x2, x3, x4, x5, y0, y1, y2, y3, y4, y5, t
#include "sbox_gates.h"
.endm

.macro shift_columns c0, c1, c2, c3, c4, c5
    ror     \c1, \c1, #31
    ror     \c2, \c2, #30
    ror     \c3, \c3, #29
    ror     \c4, \c4, #28
    ror     \c5, \c5, #27
.endm

/* Leaves the state in LOW, and the next key in HIGH. */
.macro both_sboxes
    sbox    LOW, HIGH, r0
    shift_columns HIGH
    sbox    HIGH, LOW, r0
    ldmia   r1!, {HIGH}
.endm

/* column = key ^ MixColumns(ShiftColumns(column)). The barrel shifter makes all rotations free. */
.macro mix column, key, shift
    .irp    offset, 26, 21, 15, 9, 5, 1
    eor     \key, \key, \column, ror #32 - \offset - \shift
    .endr
    .if \shift
    eor     \column, \key, \column, ror #32 - \shift
    .else
    eor     \column, \key, \column
    .endif
.endm

.macro add_key column, key, shift
    eor     \column, \column, \key
.endm

.macro each_column step
    \step   r2, r8, 0
    \step   r3, r9, 1
    \step   r4, r10, 2
    \step   r5, r11, 3
    \step   r6, r12, 4
    \step   r7, lr, 5
.endm

/* Keeps the state's address at [sp], and r2 above it. */
.macro function name
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type   \name, %function
\name:
    push    {r0, r2, r4-r11, lr}
    ldmia   r0, {LOW}
.endm

.macro end_function name
    pop     {r0, r1}
    stmia   r0, {LOW}
    pop     {r4-r11, pc}
    .size   \name, . - \name
.endm

@ void speedy_rounds(uint32_t columns[6], const uint32_t (*keys)[6], unsigned count); clobbers r0-r3, r12.
function speedy_rounds
1:  both_sboxes
    each_column mix
    ldr     r0, [sp, #4]
    subs    r0, r0, #1
    str     r0, [sp, #4]
    bne     1b
end_function speedy_rounds

@ void speedy_last_round(uint32_t columns[6], const uint32_t key[6]); clobbers r0-r3, r12.
function speedy_last_round
    both_sboxes
    each_column add_key
end_function speedy_last_round
