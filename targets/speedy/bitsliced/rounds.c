#include "rounds.h"

#include "columns.h"
#include "gates.h"
#include "sbox.h"

static void both_sboxes(uint32_t *columns)
{
    speedy_substitute(columns);
    EACH_COLUMN (column)
        columns[column] = rotate_left(columns[column], column);
    speedy_substitute(columns);
}

void speedy_rounds(uint32_t columns[SPEEDY_COLUMNS], const uint32_t (*keys)[SPEEDY_COLUMNS], unsigned count)
{
    for (unsigned round = 0; round < count; round++) {
        both_sboxes(columns);
        EACH_COLUMN (column)
            columns[column] = speedy_shift_and_mix(columns[column], column) ^ keys[round][column];
    }
}

void speedy_last_round(uint32_t columns[SPEEDY_COLUMNS], const uint32_t key[SPEEDY_COLUMNS])
{
    both_sboxes(columns);
    EACH_COLUMN (column)
        columns[column] ^= key[column];
}
