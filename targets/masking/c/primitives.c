/* The primitives of masking.h in C. */
#include "gadgets.h"

void masking_xor_share(uint32_t *x, const uint32_t *y, size_t bytes, size_t y_stride)
{
    for (; bytes >= 4; bytes -= 4, x += MASKING_SHARES, y += y_stride)
        *x ^= *y;
    if (bytes > 0)
        *x ^= *y & ((1u << 8 * bytes) - 1);
}

void masking_and_share(uint32_t *x, size_t words, uint32_t bits)
{
    for (size_t i = 0; i < words; i++)
        x[i * MASKING_SHARES] &= bits;
}

void masking_or(masked_word *z, const masked_word *a, const masked_word *b, unsigned rotation)
{
    masked_word rotated;
    EACH_SHARE (share)
        rotated.shares[share] = b->shares[share] >> rotation | b->shares[share] << -rotation % 32;
    gadget_xor_or(z, a, &rotated);
}
