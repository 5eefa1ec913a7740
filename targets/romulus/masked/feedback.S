/* void romulus_g_share(uint32_t *x): applies G to one share of a block. In each byte, the bits move down by
 * one and the top bit becomes the XOR of the old top and bottom bits. */
#include "thumb.inc"

function romulus_g_share
    .irp    index, 0, 1, 2, 3
    ldr     r1, [r0, #\index * WORD]
    lsrs    r2, r1, #1
    keep_bits r2, 0x7f
    xor_bits r2, r1, 0, 0x80
    xor_bits r2, r1, 7, 0x80
    str     r2, [r0, #\index * WORD]
    .endr
    return
end_function romulus_g_share
