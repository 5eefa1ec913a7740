#ifndef BLOCK_KEYS_H
#define BLOCK_KEYS_H

#include "../sizes.h"

#include <wmmintrin.h>

#define AES_IN_REGISTERS 1

typedef struct {
    __m128i forwards[AES_ROUNDS + 1], backwards[AES_ROUNDS + 1];
} block_keys;

/* Inlined, so that the processor overlaps the rounds of independent blocks. */
static inline __attribute__((always_inline)) __m128i aesni_encrypt(const block_keys *keys, __m128i block)
{
    block ^= keys->forwards[0];
    _Pragma("GCC unroll 9") for (unsigned round = 1; round < AES_ROUNDS; round++)
        block = _mm_aesenc_si128(block, keys->forwards[round]);
    return _mm_aesenclast_si128(block, keys->forwards[AES_ROUNDS]);
}

static inline __attribute__((always_inline)) __m128i aesni_decrypt(const block_keys *keys, __m128i block)
{
    block ^= keys->backwards[0];
    _Pragma("GCC unroll 9") for (unsigned round = 1; round < AES_ROUNDS; round++)
        block = _mm_aesdec_si128(block, keys->backwards[round]);
    return _mm_aesdeclast_si128(block, keys->backwards[AES_ROUNDS]);
}

#endif
