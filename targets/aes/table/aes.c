/* AES-128 with one rotated table per direction. Its addresses depend on the key and the block. */
#include "../schedule.h"
#include "aes_tables.h"
#include "block_cipher.h"
#include "leakbench_rounds.h"

#define BYTE(word, row) ((word) >> 8 * (row) & 0xff)

/* Row r of output column c comes from column c + step r, where step is 1, or 3 for the inverse. */
ALWAYS_INLINE uint32_t substituted_column(const uint8_t *sbox, const uint32_t *columns, unsigned c, unsigned step)
{
    uint32_t column = 0;
    EACH_WORD (row)
        column |= (uint32_t)sbox[BYTE(columns[(c + step * row) % 4], row)] << 8 * row;
    return column;
}

ALWAYS_INLINE uint32_t mixed_column(const uint32_t *table, const uint32_t *columns, unsigned c, unsigned step)
{
    uint32_t column = 0;
    EACH_WORD (row)
        column ^= rotate_left(table[BYTE(columns[(c + step * row) % 4], row)], 8 * row);
    return column;
}

/* Makes the keys of FIPS 197's equivalent inverse cipher. */
static void invert_keys(block_keys *keys)
{
    for (unsigned round = 0; round < AES_ROUNDS / 2; round++)
        EACH_WORD (c) {
            uint32_t word = keys->words[round][c];
            keys->words[round][c] = keys->words[AES_ROUNDS - round][c];
            keys->words[AES_ROUNDS - round][c] = word;
        }
    for (unsigned round = 1; round < AES_ROUNDS; round++)
        for (unsigned c = 0; c < 4; c++) {
            uint32_t word = substituted_column(aes_sbox, keys->words[round] + c, 0, 0); /* the table undoes this */
            keys->words[round][c] = mixed_column(aes_inverse_columns, &word, 0, 0);
        }
}

/* Serves one direction at a time. */
void block_expand_key(block_keys *keys, const uint8_t *key, unsigned directions)
{
    EACH_WORD (c)
        keys->words[0][c] = load_le32(key + 4 * c);
    for (unsigned round = 0; round < AES_ROUNDS; round++) {
        const uint32_t *last = keys->words[round];
        aes_step_key(keys->words[round + 1], last, substituted_column(aes_sbox, last, 3, 0), round);
    }
    if (directions == BLOCK_DECRYPT)
        invert_keys(keys);
}

ALWAYS_INLINE void transform(const block_keys *keys, uint8_t *output, const uint8_t *input, const uint32_t *table,
                             const uint8_t *sbox, unsigned step)
{
    uint32_t columns[4], next[4];
    EACH_WORD (c)
        columns[c] = load_le32(input + 4 * c) ^ keys->words[0][c];
    for (unsigned round = 1; round < AES_ROUNDS; round++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        EACH_WORD (c)
            next[c] = mixed_column(table, columns, c, step) ^ keys->words[round][c];
        EACH_WORD (c)
            columns[c] = next[c];
    }
    LEAKBENCH_ROUNDS_AHEAD(1);
    EACH_WORD (c)
        store_le32(output + 4 * c, substituted_column(sbox, columns, c, step) ^ keys->words[AES_ROUNDS][c]);
}

void block_encrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    transform(keys, output, input, aes_columns, aes_sbox, 1);
}

void block_decrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    transform(keys, output, input, aes_inverse_columns, aes_inverse_sbox, 3);
}
