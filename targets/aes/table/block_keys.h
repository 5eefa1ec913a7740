#ifndef BLOCK_KEYS_H
#define BLOCK_KEYS_H

#include "../sizes.h"

/* The keys of one direction, in the order of their use. */
typedef struct {
    uint32_t words[AES_ROUNDS + 1][4];
} block_keys;

#endif
