/* SKINNY's state, and the interface of the files in rounds/.
 *
 * The cipher supplies skinny_config.h, which defines SKINNY_CELL_BITS (4 or 8), SKINNY_TWEAKEY_ARRAYS,
 * SKINNY_ROUNDS, SKINNY_ROUND_CONSTANTS (a list) and SKINNY_ROW0_CONSTANT (0 in plain SKINNY). */
#ifndef SKINNY_H
#define SKINNY_H

#include <stdint.h>

#include "skinny_config.h"

#define SKINNY_BLOCK_WORDS (SKINNY_CELL_BITS / 2)
#define SKINNY_EACH_CELL(value) (0x01010101u * (value))
#define SKINNY_INLINE static inline __attribute__((always_inline))
#define SKINNY_UNROLLED _Pragma("GCC unroll 8")

/* One byte per cell, also if cells have 4 bits. Column 0 is the low byte of a row. */
typedef struct {
    uint32_t rows[4];
} skinny_state;

/* The constants and tweakey of the top two rows, after ShiftRows, which all round code does first. */
typedef union {
    uint32_t rows[2];
    uint8_t cells[8];
} skinny_round_key;

/* The constant of row 2, also after ShiftRows. */
#define SKINNY_ROW2_CONSTANT 0x00020000u

/* Runs the rounds of keys[0] to keys[count - 1]; count is at least 1. */
void skinny_encrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count);

/* Undoes skinny_encrypt_rounds with the same arguments. */
void skinny_decrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count);

/* With SKINNY_PAIRED_ROUNDS: skinny_encrypt_rounds on two states at once. */
void skinny_encrypt_pair(skinny_state *first, skinny_state *second, const skinny_round_key *first_keys,
                         const skinny_round_key *second_keys, unsigned count);

/* Moves the cells of a row to the right, by 1 to 3 columns. */
SKINNY_INLINE uint32_t skinny_shift_row(uint32_t row, unsigned columns)
{
    return row << 8 * columns | row >> (32 - 8 * columns);
}

/* Swaps the bits of low under the mask with those of high that lie distance further up. */
SKINNY_INLINE void skinny_swap_bits(uint32_t *high, uint32_t *low, unsigned distance, uint32_t mask)
{
    uint32_t difference = (*high >> distance ^ *low) & mask;
    *low ^= difference;
    *high ^= difference << distance;
}

/* Returns one row of a block, which has SKINNY_BLOCK_WORDS little-endian words. */
SKINNY_INLINE uint32_t skinny_load_row(const uint32_t *block, unsigned row)
{
#if SKINNY_CELL_BITS == 8
    return block[row];
#else
    uint32_t half = block[row / 2] >> 16 * (row % 2);
    uint32_t spread = (half & 0xff) | (half & 0xff00) << 8;
    return (spread >> 4 | spread << 8) & SKINNY_EACH_CELL(0x0f);
#endif
}

SKINNY_INLINE skinny_state skinny_load(const uint32_t *block)
{
    return (skinny_state){{skinny_load_row(block, 0), skinny_load_row(block, 1), skinny_load_row(block, 2),
                           skinny_load_row(block, 3)}};
}

#if SKINNY_CELL_BITS == 4
SKINNY_INLINE uint32_t skinny_pack_row(uint32_t row)
{
    uint32_t spread = row << 4 | row >> 8;
    return (spread & 0xff) | (spread >> 8 & 0xff00);
}
#endif

SKINNY_INLINE void skinny_store(uint32_t *block, const skinny_state *state)
{
    for (unsigned i = 0; i < SKINNY_BLOCK_WORDS; i++)
#if SKINNY_CELL_BITS == 8
        block[i] = state->rows[i];
#else
        block[i] = skinny_pack_row(state->rows[2 * i]) | skinny_pack_row(state->rows[2 * i + 1]) << 16;
#endif
}

#endif
