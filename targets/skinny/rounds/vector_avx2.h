/* The vector operations of vector.c on AVX2. Each 128-bit lane holds one state of a pair. */
#ifndef SKINNY_VECTOR_AVX2_H
#define SKINNY_VECTOR_AVX2_H

#include <immintrin.h>

#include "skinny.h"

typedef __m256i vector;

SKINNY_INLINE vector vector_load(const void *bytes)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(bytes));
}

/* The first 8 bytes of each lane come from memory, and the others from rest. */
SKINNY_INLINE vector vector_load_half(const void *bytes, vector rest)
{
    return _mm256_blend_epi32(_mm256_broadcastq_epi64(_mm_loadl_epi64(bytes)), rest, 0xcc);
}

SKINNY_INLINE void vector_store(void *bytes, vector x)
{
    _mm_storeu_si128(bytes, _mm256_castsi256_si128(x));
}

SKINNY_INLINE vector vector_shuffle(vector table, vector indices)
{
    return _mm256_shuffle_epi8(table, indices);
}

SKINNY_INLINE vector vector_low_nibbles(vector x)
{
    return x & _mm256_set1_epi8(0x0f);
}

SKINNY_INLINE vector vector_high_nibbles(vector x)
{
    return vector_low_nibbles(_mm256_srli_epi16(x, 4));
}

/* Fills each byte with its top bit. */
SKINNY_INLINE vector vector_top_bits(vector x)
{
    return _mm256_cmpgt_epi8(_mm256_setzero_si256(), x);
}

SKINNY_INLINE vector vector_pair(vector first, vector second)
{
    return _mm256_blend_epi32(first, second, 0xf0);
}

SKINNY_INLINE vector vector_second(vector pair)
{
    return _mm256_permute2x128_si256(pair, pair, 1);
}

#endif
