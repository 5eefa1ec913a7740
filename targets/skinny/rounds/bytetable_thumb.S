/* SKINNY-128 rounds with a 256-byte S-box, for ARMv6-M and for Thumb-2. Addresses are secret, so this is
 * constant time only without a data cache.
 *
 * The rows are in r0 to r3, column 0 in the low byte. ShiftRows costs nothing: each looked-up byte is
 * put straight into its new column. Both functions follow the procedure call standard. */
    .syntax unified
    .thumb

table .req r4
key   .req r5
limit .req r12

/* Moves a byte from column 0 to a column, modulo 4. */
.macro place cell, column
    .if (\column) % 4
    lsls    \cell, \cell, #8 * ((\column) % 4)
    .endif
.endm

#if __ARM_ARCH_ISA_THUMB == 1

/* to = the S-box of each cell of from, moved right by shift columns; constant is added to the S-box of
 * column 0. Clobbers from and r7. */
.macro sub_row to, from, shift, constant=0
    uxtb    \to, \from
    ldrb    \to, [table, \to]
    .if \constant
    movs    r7, #\constant
    eors    \to, r7
    .endif
    place   \to, \shift
    lsrs    r7, \from, #24
    merge   \to, r7, \shift + 3
    rev16   \from, \from
    uxtb    r7, \from
    merge   \to, r7, \shift + 1
    lsrs    \from, \from, #24
    merge   \to, \from, \shift + 2
.endm

.macro merge row, cell, column
    ldrb    \cell, [table, \cell]
    place   \cell, \column
    orrs    \row, \cell
.endm

.macro add_row2_constant row
    movs    r7, #2
    lsls    r7, r7, #16
    eors    \row, r7
.endm

.macro previous_key
    subs    key, #8
    ldr     r6, [key]
    ldr     r7, [key, #4]
.endm

#define SAVED r4-r7

#else

/* As above; clobbers from and r7 to r9. The four loads are adjacent so that they pipeline. */
.macro sub_row to, from, shift, constant=0
    ubfx    r7, \from, #8 * ((5 - \shift) % 4), #8
    ubfx    r8, \from, #8 * ((6 - \shift) % 4), #8
    ubfx    r9, \from, #8 * ((7 - \shift) % 4), #8
    ubfx    \from, \from, #8 * ((4 - \shift) % 4), #8
    ldrb    r7, [table, r7]
    ldrb    r8, [table, r8]
    ldrb    r9, [table, r9]
    ldrb    \from, [table, \from]
    orr     \to, \from, r7, lsl #8
    orr     \to, \to, r8, lsl #16
    orr     \to, \to, r9, lsl #24
    .if \constant
    eor     \to, \to, #\constant << (8 * \shift)
    .endif
.endm

.macro add_row2_constant row
    eor     \row, \row, #2 << 16
.endm

.macro previous_key
    ldmdb   key!, {r6, r7}
.endm

#define SAVED r4-r9

#endif

.macro begin_rounds name
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type   \name, %function
\name:
    push    {r0, SAVED, lr}
    mov     key, r1
    mov     limit, r2
    mov     table, r3
    ldm     r0, {r0-r3}
.L\name\()_round:
.endm

.macro end_rounds name
    cmp     key, limit
    bne     .L\name\()_round
    pop     {r4}
    stm     r4!, {r0-r3}
    pop     {SAVED, pc}
    .size   \name, . - \name
.endm

/* void skinny_bytetable_forwards(skinny_state *, const skinny_round_key *first,
 *                                const skinny_round_key *end, const uint8_t *sbox); */
begin_rounds skinny_bytetable_forwards
    /* Each row moves down one register, where MixColumns needs it. */
    sub_row r6, r3, 3
    sub_row r3, r2, 2, 2
    sub_row r2, r1, 1
    sub_row r1, r0, 0
    ldm     key!, {r0, r7}
    eors    r1, r0
    eors    r2, r7
    eors    r2, r3
    eors    r3, r1
#if __ARM_ARCH_ISA_THUMB == 1
    movs    r0, r6
    eors    r0, r3
#else
    eor     r0, r6, r3
#endif
end_rounds skinny_bytetable_forwards

/* void skinny_bytetable_backwards(skinny_state *, const skinny_round_key *end,
 *                                 const skinny_round_key *first, const uint8_t *inverse_sbox); */
begin_rounds skinny_bytetable_backwards
    eors    r0, r3
    eors    r3, r1
    eors    r2, r3
    previous_key
    eors    r1, r6
    eors    r2, r7
    add_row2_constant r3
    movs    r6, r0
    sub_row r0, r1, 0
    sub_row r1, r2, 3
    sub_row r2, r3, 2
    sub_row r3, r6, 1
end_rounds skinny_bytetable_backwards
