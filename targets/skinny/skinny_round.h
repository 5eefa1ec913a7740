/* One SKINNY round in portable C. No branch or address depends on the state or the key. */
#ifndef SKINNY_ROUND_H
#define SKINNY_ROUND_H

#include "skinny.h"

/* Its own inverse. Afterwards word k has bit k of every cell in its low nibbles, and bit k + 4 in its
 * high nibbles, so that one operation computes a gate of all 16 S-boxes. */
SKINNY_INLINE void skinny_transpose_bits(uint32_t words[4])
{
    skinny_swap_bits(&words[0], &words[1], 1, 0x55555555);
    skinny_swap_bits(&words[2], &words[3], 1, 0x55555555);
    skinny_swap_bits(&words[0], &words[2], 2, 0x33333333);
    skinny_swap_bits(&words[1], &words[3], 2, 0x33333333);
}

SKINNY_INLINE uint32_t skinny_join_planes(uint32_t high, uint32_t low)
{
    return (high & SKINNY_EACH_CELL(0x0f)) << 4 | (low & SKINNY_EACH_CELL(0x0f));
}

SKINNY_INLINE void skinny_sub_cells(skinny_state *state)
{
    uint32_t *w = state->rows;
    skinny_transpose_bits(w);
    uint32_t x0 = w[0], x1 = w[1], x2 = w[2], x3 = w[3];
#if SKINNY_CELL_BITS == 8
    uint32_t x4 = x0 >> 4, x5 = x1 >> 4, x6 = x2 >> 4, x7 = x3 >> 4;
    uint32_t y6 = x4 ^ ~(x7 | x6);
    uint32_t y5 = x0 ^ ~(x3 | x2);
    uint32_t y2 = x6 ^ ~(x2 | x1);
    uint32_t y7 = x5 ^ ~(y6 | y5);
    uint32_t y3 = x1 ^ ~(y5 | x3);
    uint32_t y1 = x7 ^ ~(y2 | y7);
    uint32_t y4 = x3 ^ ~(y7 | y6);
    uint32_t y0 = x2 ^ ~(y3 | y1);
#else
    uint32_t y4 = 0, y5 = 0, y6 = 0, y7 = 0;
    uint32_t y3 = x0 ^ ~(x3 | x2);
    uint32_t y2 = x3 ^ ~(x2 | x1);
    uint32_t y1 = x2 ^ ~(x1 | y3);
    uint32_t y0 = x1 ^ ~(y3 | y2);
#endif
    w[0] = skinny_join_planes(y4, y0);
    w[1] = skinny_join_planes(y5, y1);
    w[2] = skinny_join_planes(y6, y2);
    w[3] = skinny_join_planes(y7, y3);
    skinny_transpose_bits(w);
}

SKINNY_INLINE void skinny_inverse_sub_cells(skinny_state *state)
{
    uint32_t *w = state->rows;
    skinny_transpose_bits(w);
    uint32_t y0 = w[0], y1 = w[1], y2 = w[2], y3 = w[3];
#if SKINNY_CELL_BITS == 8
    uint32_t y4 = y0 >> 4, y5 = y1 >> 4, y6 = y2 >> 4, y7 = y3 >> 4;
    uint32_t x2 = y0 ^ ~(y3 | y1);
    uint32_t x3 = y4 ^ ~(y7 | y6);
    uint32_t x7 = y1 ^ ~(y2 | y7);
    uint32_t x5 = y7 ^ ~(y6 | y5);
    uint32_t x1 = y3 ^ ~(y5 | x3);
    uint32_t x0 = y5 ^ ~(x3 | x2);
    uint32_t x6 = y2 ^ ~(x2 | x1);
    uint32_t x4 = y6 ^ ~(x7 | x6);
#else
    uint32_t x4 = 0, x5 = 0, x6 = 0, x7 = 0;
    uint32_t x1 = y0 ^ ~(y3 | y2);
    uint32_t x2 = y1 ^ ~(x1 | y3);
    uint32_t x3 = y2 ^ ~(x2 | x1);
    uint32_t x0 = y3 ^ ~(x3 | x2);
#endif
    w[0] = skinny_join_planes(x4, x0);
    w[1] = skinny_join_planes(x5, x1);
    w[2] = skinny_join_planes(x6, x2);
    w[3] = skinny_join_planes(x7, x3);
    skinny_transpose_bits(w);
}

/* The rest of a round: ShiftRows, the round key, MixColumns. */
SKINNY_INLINE void skinny_linear_layer(skinny_state *state, skinny_round_key key)
{
    uint32_t a = state->rows[0] ^ key.rows[0];
    uint32_t b = skinny_shift_row(state->rows[1], 1) ^ key.rows[1];
    uint32_t c = skinny_shift_row(state->rows[2], 2) ^ SKINNY_ROW2_CONSTANT;
    uint32_t d = skinny_shift_row(state->rows[3], 3);
    *state = (skinny_state){{a ^ c ^ d, a, b ^ c, a ^ c}};
}

SKINNY_INLINE void skinny_inverse_linear_layer(skinny_state *state, skinny_round_key key)
{
    uint32_t a = state->rows[0], b = state->rows[1], c = state->rows[2], d = state->rows[3];
    *state = (skinny_state){{b ^ key.rows[0], skinny_shift_row(b ^ c ^ d ^ key.rows[1], 3),
                             skinny_shift_row(b ^ d ^ SKINNY_ROW2_CONSTANT, 2), skinny_shift_row(a ^ d, 1)}};
}

#endif
