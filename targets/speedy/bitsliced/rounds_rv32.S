/* rounds.h for RV32I, which has no rotation and no AND with a complement. The state moves between t0-t5 and
 * a3-a7 with t6; s0-s4 hold complements of the S-box's inputs, and s5 and s6 are scratch. */
#define AND(z, a, b) and \z, \a, \b
#define OR(z, a, b) or \z, \a, \b
#define AND_NOT(z, a, b) and \z, \a, NOT_##b
#define OR_NOT(z, a, b) or_not \z, \a, \b
#define NOT_x0 s0
#define NOT_x1 s1
#define NOT_x2 s2
#define NOT_x3 s3
#define NOT_x4 s4
#define STATE t0, t1, t2, t3, t4, t5
#define BETWEEN a3, a4, a5, a6, a7, t6

.macro or_not z, a, b
    not     s5, \b
    or      \z, \a, s5
.endm

.macro sbox x0, x1, x2, x3, x4, x5, y0, y1, y2, y3, y4, y5, t
    not     NOT_x0, \x0
    not     NOT_x1, \x1
    not     NOT_x2, \x2
    not     NOT_x3, \x3
    not     NOT_x4, \x4
#include "sbox_gates.h"
.endm

.macro shift column, number
    .if \number
    slli    s5, \column, \number
    srli    \column, \column, 32 - \number
    or      \column, \column, s5
    .endif
.endm

.macro xor_rotated z, a, word, distance
    slli    s5, \word, \distance
    xor     \z, \a, s5
    srli    s5, \word, 32 - \distance
    xor     \z, \z, s5
.endm

/* With p = x ^ (x <<< 5), offsets 0, 5, 21 and 26 are p ^ (p <<< 21), which saves a rotation. */
.macro mix column, number
    xor_rotated s0, \column, \column, 5
    xor_rotated s1, s0, s0, 21
    xor_rotated s1, s1, \column, 1
    xor_rotated s1, s1, \column, 9
    slli    s5, \column, 15
    srli    \column, \column, 17
    xor     s1, s1, s5
    xor     \column, \column, s1
.endm

.macro add_key column, number
    lw      s5, 4 * \number(a1)
    xor     \column, \column, s5
.endm

.macro load column, number
    lw      \column, 4 * \number(a0)
.endm

.macro store column, number
    sw      \column, 4 * \number(a0)
.endm

.macro each_column step, c0, c1, c2, c3, c4, c5
    \step   \c0, 0
    \step   \c1, 1
    \step   \c2, 2
    \step   \c3, 3
    \step   \c4, 4
    \step   \c5, 5
.endm

.macro both_sboxes
    sbox    STATE, BETWEEN, s6
    each_column shift, BETWEEN
    sbox    BETWEEN, STATE, s6
.endm

.macro saved_registers access
    .irp    number, 0, 1, 2, 3, 4, 5, 6
    \access s\number, 4 * \number(sp)
    .endr
.endm

.macro function name
    .section .text.\name, "ax", @progbits
    .balign 4
    .global \name
    .type   \name, @function
\name:
    addi    sp, sp, -32
    saved_registers sw
    each_column load, STATE
.endm

.macro end_function name
    each_column store, STATE
    saved_registers lw
    addi    sp, sp, 32
    ret
    .size   \name, . - \name
.endm

/* void speedy_rounds(uint32_t columns[6], const uint32_t (*keys)[6], unsigned count); clobbers a1-a7, t0-t6. */
function speedy_rounds
1:  both_sboxes
    each_column shift, STATE
    each_column mix, STATE
    each_column add_key, STATE
    addi    a1, a1, 24
    addi    a2, a2, -1
    bnez    a2, 1b
end_function speedy_rounds

/* void speedy_last_round(uint32_t columns[6], const uint32_t key[6]); clobbers a3-a7, t0-t6. */
function speedy_last_round
    both_sboxes
    each_column add_key, STATE
end_function speedy_last_round
