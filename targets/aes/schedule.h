/* One step of the key schedule on little-endian columns, given SubWord of the last column. */
#include "words.h"

#define EACH_WORD(i) UNROLLED for (unsigned i = 0; i < 4; i++)

static inline void aes_step_key(uint32_t next[4], const uint32_t key[4], uint32_t substituted, unsigned round)
{
    uint32_t word = rotate_right(substituted, 8) ^ (round < 8 ? 1u << round : 0x1bu << (round - 8));
    EACH_WORD (i)
        next[i] = word ^= key[i];
}
