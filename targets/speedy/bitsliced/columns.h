/* SPEEDY's linear steps on six words: word j holds column j, with row 0 in bit 31. Being linear, they also
 * serve one share at a time. Time depends on no data. */
#ifndef SPEEDY_COLUMNS_H
#define SPEEDY_COLUMNS_H

#include "block_keys.h"
#include "speedy_offsets.h"
#include "words.h"

#define EACH_COLUMN(column) UNROLLED for (unsigned column = 0; column < SPEEDY_COLUMNS; column++)

void speedy_load(uint32_t *columns, const uint8_t *bytes);
void speedy_store(uint8_t *bytes, const uint32_t *columns);

/* Fills in all round keys without their constants. */
void speedy_schedule(block_keys *keys, const uint8_t *key);
void speedy_add_constants(block_keys *keys);

/* ShiftColumns and then MixColumns, on one column. */
ALWAYS_INLINE uint32_t speedy_shift_and_mix(uint32_t word, unsigned column)
{
    uint32_t mixed = 0;
    UNROLLED for (unsigned i = 0; i < sizeof speedy_mix; i++)
        mixed ^= rotate_left(word, speedy_mix[i] + column);
    return mixed;
}

ALWAYS_INLINE uint32_t speedy_unmix_and_unshift(uint32_t word, unsigned column)
{
    uint32_t mixed = 0;
    UNROLLED for (unsigned i = 0; i < sizeof speedy_inverse_mix; i++)
        mixed ^= rotate_left(word, speedy_inverse_mix[i] - column);
    return mixed;
}

#endif
