/* The primitives of masking.h in assembly. */
#include "thumb.inc"
#include "gadgets.inc"

/* void masking_xor_share(uint32_t *x, const uint32_t *y, size_t bytes, size_t y_stride) */
function masking_xor_share
    lsls    r3, r3, #2
    subs    r2, #4
    blo     2f
1:  ldr     r6, [r0]
    ldr     r7, [r1]
    eors    r6, r7
    str     r6, [r0]
    adds    r0, #WORD
    adds    r1, r1, r3
    subs    r2, #4
    bhs     1b
2:  adds    r2, #4
    beq     3f
    lsls    r2, r2, #3
    movs    mask, #1
    lsls    mask, r2
    subs    mask, #1
    ldr     r6, [r0]
    ldr     r7, [r1]
    ands    r7, mask
    eors    r6, r7
    str     r6, [r0]
3:  return
end_function masking_xor_share

/* void masking_and_share(uint32_t *x, size_t words, uint32_t bits) */
function masking_and_share
    b       2f
1:  ldr     tmp, [r0]
    ands    tmp, r2
    str     tmp, [r0]
    adds    r0, #WORD
2:  subs    r1, #1
    bhs     1b
    return
end_function masking_and_share

sum     .req    r5
left    .req    r6
right   .req    r7

/* Loads one share of z, a and b, and adds the term that needs no other share. */
.macro own_term share
    ldr     left, [r1, #4 * \share]
    ldr     right, [r2, #4 * \share]
    ldr     sum, [r0, #4 * \share]
    rors    right, r3
    movs    tmp, left
    orrs    tmp, right
    eors    sum, tmp
.endm

/* void masking_or(masked_word *z, const masked_word *a, const masked_word *b, unsigned rotation) */
function masking_or, 1
    own_term 1
    str     sum, [r0, #4]
    mov     r8, left
    mov     r9, right
    .irp    register, left, right, sum
    movs    \register, #0           @ leak: share 0 would overwrite share 1 in this register
    .endr
    wipe_load_bus tmp
    wipe_shifter r0
    wipe    r0

    own_term 0
    cross_terms sum, left, right, r8, r9, r0
    str     tmp, [r0]               @ leak: the new z would meet the old in memory, and share 1 on the store bus
    str     sum, [r0]
    return
end_function masking_or
