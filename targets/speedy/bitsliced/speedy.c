/* Bit-sliced SPEEDY. No branch or address depends on a secret. */
#include "block_cipher.h"
#include "columns.h"
#include "gates.h"
#include "leakbench_rounds.h"
#include "rounds.h"
#include "sbox.h"

#ifdef LEAKBENCH_ROUND_HOOKS
#define ROUNDS_AT_ONCE 1
#else
#define ROUNDS_AT_ONCE (SPEEDY_ROUNDS - 1)
#endif

ALWAYS_INLINE void add(uint32_t *columns, const uint32_t *key)
{
    EACH_COLUMN (column)
        columns[column] ^= key[column];
}

void block_expand_key(block_keys *keys, const uint8_t *key, unsigned directions)
{
    (void)directions;
    speedy_schedule(keys, key);
    speedy_add_constants(keys);
}

void block_encrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint32_t columns[SPEEDY_COLUMNS];
    speedy_load(columns, input);
    add(columns, keys->columns[0]);
    for (unsigned round = 1; round < SPEEDY_ROUNDS; round += ROUNDS_AT_ONCE) {
        LEAKBENCH_ROUNDS_AHEAD(ROUNDS_AT_ONCE);
        speedy_rounds(columns, keys->columns + round, ROUNDS_AT_ONCE);
    }
    LEAKBENCH_ROUNDS_AHEAD(1);
    speedy_last_round(columns, keys->columns[SPEEDY_ROUNDS]);
    speedy_store(output, columns);
}

void block_decrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint32_t columns[SPEEDY_COLUMNS];
    speedy_load(columns, input);
    for (unsigned round = SPEEDY_ROUNDS; round > 0; round--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        add(columns, keys->columns[round]);
        if (round < SPEEDY_ROUNDS)
            EACH_COLUMN (column)
                columns[column] = speedy_unmix_and_unshift(columns[column], column);
        speedy_unsubstitute(columns);
        EACH_COLUMN (column)
            columns[column] = rotate_right(columns[column], column);
        speedy_unsubstitute(columns);
    }
    add(columns, keys->columns[0]);
    speedy_store(output, columns);
}
