/* Between bytes and columns, and the key schedule.
 *
 * Six bytes hold eight rows. Each byte of a word is a lane for one such group, so that word i can take row i
 * of all four groups, and four 8 by 8 transpositions run at once. The two spare bits of a row hold rubbish,
 * which ends up in two words that are dropped. */
#include "columns.h"

#include "speedy_column_constants.h"

#define EACH_BYTE 0x01010101u

/* Exchanges the number of the word with the number of the bit in each byte, counted from the top. */
ALWAYS_INLINE void transpose(uint32_t words[8])
{
    UNROLLED for (unsigned distance = 1; distance < 8; distance *= 2) {
        uint32_t bits = EACH_BYTE * (distance == 1 ? 0x55 : distance == 2 ? 0x33 : 0x0f);
        UNROLLED for (unsigned i = 0; i < 8; i++)
            if (!(i & distance))
                swap_bits(&words[i + distance], &words[i], distance, bits);
    }
}

/* In each byte, the top bits of high and the other bits of low. */
ALWAYS_INLINE uint32_t splice(uint32_t high, uint32_t low, unsigned top)
{
    return low ^ ((low ^ high) & EACH_BYTE * (0xff00u >> top & 0xff));
}

void speedy_load(uint32_t *columns, const uint8_t *bytes)
{
    uint32_t rows[8];
    UNROLLED for (unsigned half = 0; half < 2; half++) {
        uint32_t lanes[3];
        UNROLLED for (unsigned i = 0; i < 3; i++) {
            const uint8_t *first = bytes + 3 * half + i;
            lanes[i] = (uint32_t)first[0] << 24 | (uint32_t)first[6] << 16 | (uint32_t)first[12] << 8 | first[18];
        }
        rows[4 * half] = lanes[0];
        rows[4 * half + 1] = splice(lanes[0] << 6, lanes[1] >> 2, 2);
        rows[4 * half + 2] = splice(lanes[1] << 4, lanes[2] >> 4, 4);
        rows[4 * half + 3] = lanes[2] << 2;
    }
    transpose(rows);
    EACH_COLUMN (column)
        columns[column] = rows[column];
}

void speedy_store(uint8_t *bytes, const uint32_t *columns)
{
    uint32_t words[8] = {columns[0], columns[1], columns[2], columns[3], columns[4], columns[5], 0, 0};
    transpose(words);
    UNROLLED for (unsigned half = 0; half < 2; half++) {
        const uint32_t *rows = words + 4 * half;
        UNROLLED for (unsigned i = 0; i < 3; i++) {
            uint32_t lanes = splice(rows[i] << 2 * i, rows[i + 1] >> (6 - 2 * i), 6 - 2 * i);
            UNROLLED for (unsigned lane = 0; lane < 4; lane++)
                bytes[6 * lane + 3 * half + i] = (uint8_t)(lanes >> (24 - 8 * lane));
        }
    }
}

/* Row i of the result is row 7i + offset. Since 7i = -25i, that is a reversal and then, as 25i = i + 24i,
 * one rotation for each value of i modulo 4. */
static uint32_t every_seventh_row(uint32_t word, unsigned offset)
{
    uint32_t reversed = __builtin_bswap32(rotate_left(word, offset + 1)), result = 0;
    swap_bits(&reversed, &reversed, 4, 0x0f0f0f0f);
    swap_bits(&reversed, &reversed, 2, 0x33333333);
    swap_bits(&reversed, &reversed, 1, 0x55555555);
    UNROLLED for (unsigned i = 0; i < 4; i++)
        result |= rotate_left(reversed, 24 * i) & 0x88888888u >> i;
    return result;
}

/* Bit p of a key is bit 7p + 1 of the one before, where row i of column j is bit 6i + j. */
void speedy_schedule(block_keys *keys, const uint8_t *key)
{
    speedy_load(keys->columns[0], key);
    for (unsigned round = 0; round < SPEEDY_ROUNDS; round++) {
        const uint32_t *last = keys->columns[round];
        uint32_t *next = keys->columns[round + 1];
        for (unsigned column = 0; column < SPEEDY_COLUMNS - 1; column++)
            next[column] = every_seventh_row(last[column + 1], column);
        next[SPEEDY_COLUMNS - 1] = every_seventh_row(last[0], SPEEDY_COLUMNS);
    }
}

void speedy_add_constants(block_keys *keys)
{
    for (unsigned round = 0; round < SPEEDY_ROUNDS - 1; round++)
        EACH_COLUMN (column)
            keys->columns[round + 1][column] ^= speedy_constants[SPEEDY_COLUMNS * round + column];
}
