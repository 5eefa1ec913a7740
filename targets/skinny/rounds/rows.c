/* Rounds on four row words. The S-box is a circuit, or with SKINNY_BYTE_TABLE a look-up at a secret address. */
#include "leakbench_rounds.h"
#include "skinny_round.h"

#ifdef SKINNY_BYTE_TABLE
#include "byte_tables.h"

SKINNY_INLINE void look_up_cells(skinny_state *state, const uint8_t *table)
{
    SKINNY_UNROLLED
    for (unsigned i = 0; i < 4; i++) {
        uint32_t row = state->rows[i];
        state->rows[i] = table[row & 0xff] | (uint32_t)table[row >> 8 & 0xff] << 8 |
                         (uint32_t)table[row >> 16 & 0xff] << 16 | (uint32_t)table[row >> 24] << 24;
    }
}

#define SUB_CELLS(state) look_up_cells(state, skinny_sbox)
#define INVERSE_SUB_CELLS(state) look_up_cells(state, skinny_inverse_sbox)
#else
#define SUB_CELLS skinny_sub_cells
#define INVERSE_SUB_CELLS skinny_inverse_sub_cells
#endif

void skinny_encrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    skinny_state rows = *state;
    for (const skinny_round_key *key = keys; key != keys + count; key++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        SUB_CELLS(&rows);
        skinny_linear_layer(&rows, *key);
    }
    *state = rows;
}

void skinny_decrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    skinny_state rows = *state;
    for (const skinny_round_key *key = keys + count; key != keys;) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        skinny_inverse_linear_layer(&rows, *--key);
        INVERSE_SUB_CELLS(&rows);
    }
    *state = rows;
}
