/* Bit moves within and between 32-bit words. Time depends on none of the data. */
#ifndef BLOCK_WORDS_H
#define BLOCK_WORDS_H

#include "little_endian.h"

#define UNROLLED _Pragma("GCC unroll 32")
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE uint32_t rotate_left(uint32_t word, unsigned distance)
{
    return word << distance % 32 | word >> -distance % 32;
}

ALWAYS_INLINE uint32_t rotate_right(uint32_t word, unsigned distance)
{
    return rotate_left(word, -distance);
}

/* Exchanges the given bits of low with the bits of high that lie distance above them. The two may be one word. */
ALWAYS_INLINE void swap_bits(uint32_t *high, uint32_t *low, unsigned distance, uint32_t bits)
{
    uint32_t difference = (*low ^ *high >> distance) & bits;
    *low ^= difference;
    *high ^= difference << distance;
}

ALWAYS_INLINE uint32_t load_be32(const uint8_t *bytes)
{
    return __builtin_bswap32(load_le32(bytes));
}

ALWAYS_INLINE void store_be32(uint8_t *bytes, uint32_t word)
{
    store_le32(bytes, __builtin_bswap32(word));
}

#endif
