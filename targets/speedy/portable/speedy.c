/* SPEEDY with a byte for each row of six bits; column 0 is bit 5. The S-box is read at secret addresses. */
#include <string.h>

#include "block_cipher.h"
#include "leakbench_rounds.h"
#include "speedy_offsets.h"
#include "speedy_row_tables.h"

#define EACH_ROW(row) for (unsigned row = 0; row < SPEEDY_ROWS; row++)

static void load_rows(uint8_t *rows, const uint8_t *bytes)
{
    for (unsigned row = 0; row < SPEEDY_ROWS; row += 4, bytes += 3) {
        uint32_t four = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
        for (unsigned i = 0; i < 4; i++)
            rows[row + i] = four >> (18 - 6 * i) & 0x3f;
    }
}

static void store_rows(uint8_t *bytes, const uint8_t *rows)
{
    for (unsigned row = 0; row < SPEEDY_ROWS; row += 4) {
        uint32_t four = 0;
        for (unsigned i = 0; i < 4; i++)
            four = four << 6 | rows[row + i];
        for (unsigned i = 0; i < 3; i++)
            *bytes++ = (uint8_t)(four >> (16 - 8 * i));
    }
}

static void add(uint8_t *rows, const uint8_t *other)
{
    EACH_ROW (row)
        rows[row] ^= other[row];
}

static void substitute(uint8_t *rows, const uint8_t *table)
{
    EACH_ROW (row)
        rows[row] = table[rows[row]];
}

/* step is 1, or 31 for the inverse. */
static void shift_columns(uint8_t *rows, unsigned step)
{
    uint8_t shifted[SPEEDY_ROWS] = {0};
    EACH_ROW (row)
        for (unsigned column = 0; column < 6; column++)
            shifted[row] |= rows[(row + step * column) % SPEEDY_ROWS] & 0x20 >> column;
    memcpy(rows, shifted, sizeof shifted);
}

static void mix_columns(uint8_t *rows, const uint8_t *offsets, unsigned count)
{
    uint8_t mixed[SPEEDY_ROWS] = {0};
    EACH_ROW (row)
        for (unsigned i = 0; i < count; i++)
            mixed[row] ^= rows[(row + offsets[i]) % SPEEDY_ROWS];
    memcpy(rows, mixed, sizeof mixed);
}

/* Bit p of next is bit 7p + 1 of key, modulo 192: from a column further right, and about seven times the row. */
static void step_key(uint8_t *next, const uint8_t *key)
{
    EACH_ROW (row) {
        unsigned bits = key[(7 * row + 6) % SPEEDY_ROWS] >> 5;
        for (unsigned column = 0; column < 5; column++)
            bits |= key[(7 * row + column) % SPEEDY_ROWS] << 1 & 0x20 >> column;
        next[row] = (uint8_t)bits;
    }
}

void block_expand_key(block_keys *keys, const uint8_t *key, unsigned directions)
{
    (void)directions;
    load_rows(keys->rows[0], key);
    for (unsigned round = 0; round < SPEEDY_ROUNDS; round++)
        step_key(keys->rows[round + 1], keys->rows[round]);
    for (unsigned round = 0; round < SPEEDY_ROUNDS - 1; round++)
        add(keys->rows[round + 1], speedy_constants + SPEEDY_ROWS * round);
}

void block_encrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint8_t rows[SPEEDY_ROWS];
    load_rows(rows, input);
    add(rows, keys->rows[0]);
    for (unsigned round = 1; round <= SPEEDY_ROUNDS; round++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        substitute(rows, speedy_sbox);
        shift_columns(rows, 1);
        substitute(rows, speedy_sbox);
        if (round < SPEEDY_ROUNDS) {
            shift_columns(rows, 1);
            mix_columns(rows, speedy_mix, sizeof speedy_mix);
        }
        add(rows, keys->rows[round]);
    }
    store_rows(output, rows);
}

void block_decrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint8_t rows[SPEEDY_ROWS];
    load_rows(rows, input);
    for (unsigned round = SPEEDY_ROUNDS; round > 0; round--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        add(rows, keys->rows[round]);
        if (round < SPEEDY_ROUNDS) {
            mix_columns(rows, speedy_inverse_mix, sizeof speedy_inverse_mix);
            shift_columns(rows, SPEEDY_ROWS - 1);
        }
        substitute(rows, speedy_inverse_sbox);
        shift_columns(rows, SPEEDY_ROWS - 1);
        substitute(rows, speedy_inverse_sbox);
    }
    add(rows, keys->rows[0]);
    store_rows(output, rows);
}
