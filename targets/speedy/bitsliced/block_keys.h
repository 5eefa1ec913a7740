#ifndef BLOCK_KEYS_H
#define BLOCK_KEYS_H

#include <stdint.h>

#define BLOCK_BYTES 24
#define BLOCK_KEY_BYTES 24
#define SPEEDY_COLUMNS 6

/* Each key includes the constant that is added just before it. */
typedef struct {
    uint32_t columns[SPEEDY_ROUNDS + 1][SPEEDY_COLUMNS];
} block_keys;

#endif
