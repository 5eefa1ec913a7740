/* The vector operations of vector.c on NEON. A pair of states with 4-bit cells shares the nibbles. */
#ifndef SKINNY_VECTOR_NEON_H
#define SKINNY_VECTOR_NEON_H

#include <arm_neon.h>

#include "skinny.h"

typedef uint8x16_t vector;

SKINNY_INLINE vector vector_load(const void *bytes)
{
    return vld1q_u8(bytes);
}

/* The first 8 bytes come from memory, and the others from rest. */
SKINNY_INLINE vector vector_load_half(const void *bytes, vector rest)
{
    return vcombine_u8(vld1_u8(bytes), vget_high_u8(rest));
}

SKINNY_INLINE void vector_store(void *bytes, vector x)
{
    vst1q_u8(bytes, x);
}

/* Not intrinsics: GCC copies both halves of every operand around each of those. */
SKINNY_INLINE vector vector_shuffle(vector table, vector indices)
{
    vector result;
    __asm__("vtbl.8 %e0, {%e1, %f1}, %e2\n\t"
            "vtbl.8 %f0, {%e1, %f1}, %f2"
            : "=&w"(result)
            : "w"(table), "w"(indices));
    return result;
}

SKINNY_INLINE vector vector_low_nibbles(vector x)
{
    return vandq_u8(x, vdupq_n_u8(0x0f));
}

SKINNY_INLINE vector vector_high_nibbles(vector x)
{
    return vshrq_n_u8(x, 4);
}

/* Fills each byte with its top bit. */
SKINNY_INLINE vector vector_top_bits(vector x)
{
    return vreinterpretq_u8_s8(vshrq_n_s8(vreinterpretq_s8_u8(x), 7));
}

#if SKINNY_CELL_BITS == 4
SKINNY_INLINE vector vector_pair(vector first, vector second)
{
    return vsliq_n_u8(first, second, 4);
}

SKINNY_INLINE vector vector_second(vector pair)
{
    return vector_high_nibbles(pair);
}
#endif

#endif
