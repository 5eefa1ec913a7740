/* void ascon_masked_rounds(masked_word state[11], unsigned first, unsigned stop): runs rounds of p(12).
 * ARMv7-M, two shares.
 *
 * The state is x0 to x4, low word first, and one more word whose share 1 is random. The five gates of chi
 * cannot all work in place, so one goes to a helper: a sharing of zero, made of that random word. The S-box
 * is then invertible on shares and helper together, so the helper's share 1 can serve again, and the rounds
 * draw no randomness (after Daemen et al., "Protecting against statistical ineffective fault attacks").
 *
 * Each share has its own registers: x0 to x4 and x5, the helper, for share 0, and y0 to y5 for share 1. */
#include "thumb.inc"
#include "gadgets.inc"

#if __ARM_ARCH_ISA_THUMB < 2
#error "masked Ascon needs a Cortex-M3 or M4"
#endif

x0      .req    r0
x1      .req    r1
x2      .req    r2
x3      .req    r3
x4      .req    r5
x5      .req    r6
y0      .req    r8
y1      .req    r9
y2      .req    r10
y3      .req    r11
y4      .req    r12
y5      .req    lr
state   .req    r7

    .equ    LANE, 2 * WORD
    .equ    HELPER, 5 * LANE + 4

.macro transfer_lanes instruction, s, offset
    .irp    lane, 0, 1, 2, 3, 4
    \instruction \s\lane, [state, #\lane * LANE + \offset]
    .endr
.endm

.macro before_chi s
    eor     \s\()0, \s\()0, \s\()4
    eor     \s\()4, \s\()4, \s\()3
    eor     \s\()2, \s\()2, \s\()1
.endm

.macro after_chi s
    eor     \s\()3, \s\()3, \s\()5
    eor     \s\()1, \s\()1, \s\()0
    eor     \s\()0, \s\()0, \s\()4
    eor     \s\()3, \s\()3, \s\()2
.endm

/* Word number to ^= ~a & b. */
.macro gate to, a, b
    bic     tmp, y\b, y\a
    eor     y\to, y\to, tmp
    cross_terms x\to, x\a, x\b, y\a, y\b, state
    bic     tmp, x\b, x\a
    eor     x\to, x\to, tmp
    wipe    state
.endm

.macro store_lanes s, offset
    movs    tmp, #0
    .irp    lane, 0, 1, 2, 3, 4
    str     tmp, [state, #\lane * LANE + \offset] @ leak: new share against old in memory; also the store bus
    .endr
    transfer_lanes str, \s, \offset
.endm

/* The S-box on the low or the high words of all lanes. */
.macro substitute offset
    transfer_lanes ldr, x, \offset
    .if \offset == 0
    ldr     tmp, [sp]
    eor     x2, x2, tmp             @ the round constant
    .endif
    before_chi x
    wipe_load_bus x5
    wipe    state
    mov     x5, y5
    wipe    state
    transfer_lanes ldr, y, (\offset + 4)
    before_chi y
    gate    5, 4, 0
    gate    0, 1, 2
    gate    2, 3, 4
    gate    4, 0, 1
    gate    1, 2, 3
    after_chi y
    store_lanes y, (\offset + 4)
    wipe_load_bus tmp
    wipe    state
    after_chi x
    mvn     x2, x2
    store_lanes x, \offset
.endm

/* (new_low, new_high) ^= (low, high) rotated right. */
.macro xor_rotated new_low, new_high, low, high, amount
    .if \amount > 32
    xor_rotated \new_low, \new_high, \high, \low, (\amount - 32)
    .else
    eor     \new_low, \new_low, \low, lsr #\amount
    eor     \new_high, \new_high, \high, lsr #\amount
    eor     \new_low, \new_low, \high, lsl #32 - \amount
    eor     \new_high, \new_high, \low, lsl #32 - \amount
    .endif
.endm

.macro diffuse_lane s, offset, first, second
    ldr     \s\()0, [state, #\offset]
    ldr     \s\()1, [state, #\offset + WORD]
    mov     \s\()2, \s\()0
    mov     \s\()3, \s\()1
    xor_rotated \s\()2, \s\()3, \s\()0, \s\()1, \first
    xor_rotated \s\()2, \s\()3, \s\()0, \s\()1, \second
    str     \s\()2, [state, #\offset]
    str     \s\()3, [state, #\offset + WORD]
.endm

.macro diffuse s, offset
    diffuse_lane \s, \offset, 19, 28
    diffuse_lane \s, (\offset + LANE), 61, 39
    diffuse_lane \s, (\offset + 2 * LANE), 1, 6
    diffuse_lane \s, (\offset + 3 * LANE), 10, 17
    diffuse_lane \s, (\offset + 4 * LANE), 7, 41
    wipe_load_bus tmp
    str     tmp, [sp]               @ leak: the store bus still holds this share
    wipe_shifter state
    wipe    state
.endm

/* The constant of round n is 0xf0 - 15 n. */
.macro constant_of round
    rsb     \round, \round, \round, lsl #4
    rsb     \round, \round, #0xf0
.endm

function ascon_masked_rounds, 1
    mov     state, r0
    constant_of r1
    constant_of r2
    push    {r1, r2}
    ldr     y5, [state, #HELPER]
    wipe_load_bus tmp
1:  substitute 0
    substitute WORD
    diffuse x, 0
    diffuse y, 4
    ldrd    x0, x1, [sp]
    subs    x0, #15
    str     x0, [sp]
    cmp     x0, x1
    bne     1b
    str     y5, [state, #HELPER]
    mov     y5, #0                  @ leak: the return leaves lr alone, and C would push it
    add     sp, #8
    return
end_function ascon_masked_rounds
