/* SKINNY-128 rounds as 32-bit look-ups on columns (Deprez et al., CARDIS 2020). Addresses are secret, so
 * this is constant time only without a data cache.
 *
 * SKINNY_COLUMN_TABLES is 4, or 1 for a single table that is masked at each use. SKINNY_TABLES_IN_RAM
 * avoids flash wait states. Row 0 is the low byte of a column. */
#include "constant_time.h"
#include "leakbench_rounds.h"
#include "skinny.h"
#include "skinny_tables.h"

#if SKINNY_CELL_BITS != 8
#error "Column tables need 8-bit cells"
#endif

/* Static tables that nothing writes would be moved to flash. */
#ifdef SKINNY_TABLES_IN_RAM
#define TABLE uint32_t
#else
#define TABLE static const uint32_t
#endif

#if SKINNY_COLUMN_TABLES == 4
TABLE skinny_forward[4][256] = {
    {SKINNY_FORWARD_ROW0}, {SKINNY_FORWARD_ROW1}, {SKINNY_FORWARD_ROW2}, {SKINNY_FORWARD_ROW3}};
TABLE skinny_inverse[4][256] = {
    {SKINNY_INVERSE_ROW0}, {SKINNY_INVERSE_ROW1}, {SKINNY_INVERSE_ROW2}, {SKINNY_INVERSE_ROW3}};
#define LOOK_UP(table, row, cell) table[row][cell]
#elif SKINNY_COLUMN_TABLES == 1
TABLE skinny_forward[256] = {SKINNY_FORWARD_ALL_ROWS};
TABLE skinny_inverse[256] = {SKINNY_INVERSE_ALL_ROWS};
static const uint32_t skinny_forward_masks[4] = {SKINNY_FORWARD_ROW_MASKS};
static const uint32_t skinny_inverse_masks[4] = {SKINNY_INVERSE_ROW_MASKS};
#define LOOK_UP(table, row, cell) (table[cell] & table##_masks[row])
#else
#error "SKINNY_COLUMN_TABLES is 1 or 4"
#endif

#define CELL(columns, row, column) ((columns).rows[(column) % 4] >> 8 * (row) & 0xff)

/* Mixes the S-boxes of the cells that a row shift of step * row brings to this column. */
#define MIXED(table, columns, column, step)                                                                 \
    (LOOK_UP(table, 0, CELL(columns, 0, column)) ^ LOOK_UP(table, 1, CELL(columns, 1, (column) + (step))) ^ \
     LOOK_UP(table, 2, CELL(columns, 2, (column) + 2 * (step))) ^                                           \
     LOOK_UP(table, 3, CELL(columns, 3, (column) + 3 * (step))))

/* Turns rows into columns, and back. */
static void transpose(skinny_state *state)
{
    uint32_t *words = state->rows;
    skinny_swap_bits(&words[0], &words[1], 8, 0x00ff00ff);
    skinny_swap_bits(&words[2], &words[3], 8, 0x00ff00ff);
    skinny_swap_bits(&words[0], &words[2], 16, 0x0000ffff);
    skinny_swap_bits(&words[1], &words[3], 16, 0x0000ffff);
}

SKINNY_INLINE uint32_t in_rows_0_1_3(uint32_t cell)
{
#if defined(__riscv) && !defined(__riscv_mul)
    /* A product would call a helper whose time depends on the key; the barriers keep these as shifts. */
    return cell ^ ct_barrier(cell << 8) ^ ct_barrier(cell << 24);
#else
    return cell * 0x01000101u;
#endif
}

/* MixColumns takes row 0 to rows 0, 1 and 3, row 1 to row 2, and row 2 to rows 0, 2 and 3. */
SKINNY_INLINE uint32_t forward_column(skinny_state columns, const skinny_round_key *key, unsigned column)
{
    uint32_t mixed_key = in_rows_0_1_3(key->cells[column]) ^ (uint32_t)key->cells[4 + column] << 16;
    return MIXED(skinny_forward, columns, column, 3) ^ mixed_key ^ (column == 2 ? 0x02020002u : 0);
}

void skinny_encrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    transpose(state);
    skinny_state columns = *state;
    for (const skinny_round_key *key = keys; key != keys + count; key++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        columns = (skinny_state){{forward_column(columns, key, 0), forward_column(columns, key, 1),
                                  forward_column(columns, key, 2), forward_column(columns, key, 3)}};
    }
    *state = columns;
    transpose(state);
}

SKINNY_INLINE uint32_t inverse_column(skinny_state columns, const skinny_round_key *key, unsigned column)
{
    uint32_t shifted_key = key->cells[column] | (uint32_t)key->cells[4 + column] << 8;
    return MIXED(skinny_inverse, columns, column, 1) ^ shifted_key ^ (column == 2 ? 0x00020000u : 0);
}

/* The last inverse S-boxes are not mixed. Row 1's table has their plain outputs in its low byte. */
SKINNY_INLINE uint32_t last_row(skinny_state columns, unsigned row)
{
    uint32_t result = 0;
    SKINNY_UNROLLED
    for (unsigned column = 0; column < 4; column++)
        result |= (LOOK_UP(skinny_inverse, 1, CELL(columns, row, column + row)) & 0xff) << 8 * column;
    return result;
}

/* The inverse rounds are regrouped to run from one inverse S-box to the next, which leaves half a round
 * at either end. Round keys are stored shifted, so the inverse ShiftRows can wait for the next look-up. */
void skinny_decrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    const skinny_round_key *key = keys + count - 1;
    LEAKBENCH_ROUNDS_AHEAD(1);
    uint32_t a = state->rows[0], b = state->rows[1], c = state->rows[2], d = state->rows[3];
    *state = (skinny_state){{b ^ key->rows[0], b ^ c ^ d ^ key->rows[1], b ^ d ^ SKINNY_ROW2_CONSTANT, a ^ d}};
    transpose(state);
    skinny_state columns = *state;
    while (key != keys) {
        key--;
        LEAKBENCH_ROUNDS_AHEAD(1);
        columns = (skinny_state){{inverse_column(columns, key, 0), inverse_column(columns, key, 1),
                                  inverse_column(columns, key, 2), inverse_column(columns, key, 3)}};
    }
    *state = (skinny_state){
        {last_row(columns, 0), last_row(columns, 1), last_row(columns, 2), last_row(columns, 3)}};
}
