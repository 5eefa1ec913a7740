/* Where fixslice.h puts rows and words. In odd phases the assembly keeps the words of a state in the order
 * 2 3 0 1, because that is where the S-box leaves them. */
#include "thumb.inc"

#define SLOT(row, phase) (((row) - (phase)) & 3)
#define TURN(row, phase) (((phase) * ((phase) + 1) / 2 - (phase) * (row)) & 3)

w0      .req    r0
w1      .req    r1
w2      .req    r2
w3      .req    r3

/* Calls four registers w0 to w3, or w2, w3, w0, w1 if the lowest bit of flipped is set. */
.macro name_words flipped, a=r0, b=r1, c=r2, d=r3
    .unreq  w0
    .unreq  w1
    .unreq  w2
    .unreq  w3
    .if (\flipped) & 1
w0      .req    \c
w1      .req    \d
w2      .req    \a
w3      .req    \b
    .else
w0      .req    \a
w1      .req    \b
w2      .req    \c
w3      .req    \d
    .endif
.endm

/* Jumps to the label that ends in the phase of the round number in a register, which is lost. */
.macro jump_to_phase round, label
    lsls    \round, \round, #31     @ carry is bit 1, negative is bit 0
    bcs     2f
    bmi     1f
    jump    \label\()0
1:  jump    \label\()1
2:  bmi     3f
    jump    \label\()2
3:  jump    \label\()3
.endm

/* Applies ldr or str to w0 to w3 and one share of a state or block. */
.macro transfer_words instruction, base, share=0
    \instruction w0, [\base, #4 * (\share)]
    \instruction w1, [\base, #4 * (\share) + WORD]
    \instruction w2, [\base, #4 * (\share) + 2 * WORD]
    \instruction w3, [\base, #4 * (\share) + 3 * WORD]
.endm

.macro forget_stored_share base, share=0
    .if SHARES > 1
    movs    tmp, #0
    .irp    index, 0, 1, 2, 3
    str     tmp, [\base, #4 * (\share) + \index * WORD] @ leak: the memory cell may hold a related share
    .endr
    .endif
.endm
