#ifndef BLOCK_KEYS_H
#define BLOCK_KEYS_H

#include "../sizes.h"

typedef struct {
    uint32_t sliced[AES_ROUNDS + 1][4];
} block_keys;

#endif
