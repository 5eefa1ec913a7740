/* SKINNY rounds with the whole state in one vector register, a cell per byte. All look-ups are
 * shuffles within registers, so no address depends on a secret.
 *
 * Between rounds the state is kept with the next ShiftRows done, which then merges with MixColumns.
 * With 4-bit cells the high nibbles carry a second state. */
#include "leakbench_rounds.h"
#include "skinny.h"
#include "skinny_tables.h"

#ifdef __AVX2__
#include "vector_avx2.h"
#else
#include "vector_neon.h"
#endif

#if SKINNY_CELL_BITS == 8
#define SBOX_TABLES 5
#define ROW2_CONSTANT SKINNY_ROW2_CONSTANT
static const uint8_t sbox[] = {SKINNY_NIBBLES8}, inverse_sbox[] = {SKINNY_INVERSE_NIBBLES8};
#else
#define SBOX_TABLES 2
#define ROW2_CONSTANT (SKINNY_ROW2_CONSTANT * 0x11)
static const uint8_t sbox[] = {SKINNY_NIBBLES4}, inverse_sbox[] = {SKINNY_INVERSE_NIBBLES4};
#endif

static const uint8_t shift_rows[] = {SKINNY_SHIFT_ROWS}, unshift_rows[] = {SKINNY_UNSHIFT_ROWS};
static const uint8_t mix_then_shift[] = {SKINNY_MIX_THEN_SHIFT};
static const uint8_t unshift_then_unmix[] = {SKINNY_UNSHIFT_THEN_UNMIX};
static const uint32_t bottom_rows_constant[4] = {0, 0, ROW2_CONSTANT, 0};

/* What a loop of rounds keeps in registers. */
typedef struct {
    vector sbox[SBOX_TABLES], linear[3], constant;
} round_tables;

SKINNY_INLINE void load_tables(round_tables *tables, const uint8_t *nibbles, const uint8_t *shuffles)
{
    SKINNY_UNROLLED
    for (unsigned i = 0; i < SBOX_TABLES; i++)
        tables->sbox[i] = vector_load(nibbles + 16 * i);
    SKINNY_UNROLLED
    for (unsigned i = 0; i < 3; i++)
        tables->linear[i] = vector_load(shuffles + 16 * i);
    tables->constant = vector_load(bottom_rows_constant);
}

SKINNY_INLINE vector by_high_nibble(vector table, vector x)
{
    return vector_shuffle(table, vector_high_nibbles(x));
}

SKINNY_INLINE vector by_low_nibble(vector table, vector x)
{
    return vector_shuffle(table, vector_low_nibbles(x));
}

/* generate.py says which of the S-box's gates each table holds. */
SKINNY_INLINE vector sub_cells(const vector *tables, vector x)
{
    x = by_high_nibble(tables[0], x) ^ by_low_nibble(tables[1], x);
#if SKINNY_CELL_BITS == 8
    vector y = x ^ by_high_nibble(tables[2], x);
    x = y ^ by_low_nibble(tables[3], x) ^ (by_low_nibble(tables[4], x) & vector_top_bits(y));
#endif
    return x;
}

SKINNY_INLINE vector inverse_sub_cells(const vector *tables, vector y)
{
    vector x = by_high_nibble(tables[0], y) ^ by_low_nibble(tables[1], y);
#if SKINNY_CELL_BITS == 8
    x ^= by_low_nibble(tables[2], y) & vector_top_bits(y);
    x ^= by_low_nibble(tables[3], x);
    x ^= by_high_nibble(tables[4], x);
#endif
    return x;
}

SKINNY_INLINE vector linear_layer(const vector *shuffles, vector x)
{
    return vector_shuffle(x, shuffles[0]) ^ vector_shuffle(x, shuffles[1]) ^ vector_shuffle(x, shuffles[2]);
}

SKINNY_INLINE vector forward_round(const round_tables *tables, vector x, vector key)
{
    return linear_layer(tables->linear, sub_cells(tables->sbox, x) ^ key);
}

SKINNY_INLINE vector shifted(vector x)
{
    return vector_shuffle(x, vector_load(shift_rows));
}

SKINNY_INLINE vector unshifted(vector x)
{
    return vector_shuffle(x, vector_load(unshift_rows));
}

SKINNY_INLINE void store_single(skinny_state *state, vector x)
{
    vector_store(state, SKINNY_CELL_BITS == 8 ? x : vector_low_nibbles(x));
}

void skinny_encrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    round_tables tables;
    load_tables(&tables, sbox, mix_then_shift);
    vector x = shifted(vector_load(state));
    for (const skinny_round_key *key = keys; key != keys + count; key++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        x = forward_round(&tables, x, vector_load_half(key, tables.constant));
    }
    store_single(state, unshifted(x));
}

void skinny_decrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    round_tables tables;
    load_tables(&tables, inverse_sbox, unshift_then_unmix);
    vector x = shifted(vector_load(state));
    for (const skinny_round_key *key = keys + count; key != keys;) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        x = inverse_sub_cells(tables.sbox, linear_layer(tables.linear, x) ^ vector_load_half(--key, tables.constant));
    }
    store_single(state, unshifted(x));
}

#ifdef SKINNY_PAIRED_ROUNDS
void skinny_encrypt_pair(skinny_state *first, skinny_state *second, const skinny_round_key *first_keys,
                         const skinny_round_key *second_keys, unsigned count)
{
    round_tables tables;
    load_tables(&tables, sbox, mix_then_shift);
    vector x = shifted(vector_pair(vector_load(first), vector_load(second)));
    for (unsigned round = 0; round < count; round++) {
        LEAKBENCH_ROUNDS_AHEAD(2);
        vector key = vector_pair(vector_load_half(first_keys + round, tables.constant),
                                 vector_load_half(second_keys + round, tables.constant));
        x = forward_round(&tables, x, key);
    }
    x = unshifted(x);
    store_single(first, x);
    store_single(second, vector_second(x));
}
#endif
