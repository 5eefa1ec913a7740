/* AES-128 with AES-NI. */
#include "block_cipher.h"

#define STEP_KEY(round, constant)                                                                                 \
    forwards[round] = next_key(forwards[round - 1], _mm_aeskeygenassist_si128(forwards[round - 1], constant))

static __m128i next_key(__m128i key, __m128i assist)
{
    key ^= _mm_slli_si128(key, 4);
    return key ^ _mm_slli_si128(key, 8) ^ _mm_shuffle_epi32(assist, 0xff);
}

void block_expand_key(block_keys *keys, const uint8_t *key, unsigned directions)
{
    __m128i *forwards = keys->forwards;
    forwards[0] = _mm_loadu_si128((const void *)key);
    STEP_KEY(1, 0x01), STEP_KEY(2, 0x02), STEP_KEY(3, 0x04), STEP_KEY(4, 0x08), STEP_KEY(5, 0x10);
    STEP_KEY(6, 0x20), STEP_KEY(7, 0x40), STEP_KEY(8, 0x80), STEP_KEY(9, 0x1b), STEP_KEY(10, 0x36);
    if (directions & BLOCK_DECRYPT) {
        keys->backwards[0] = forwards[AES_ROUNDS];
        for (unsigned round = 1; round < AES_ROUNDS; round++)
            keys->backwards[round] = _mm_aesimc_si128(forwards[AES_ROUNDS - round]);
        keys->backwards[AES_ROUNDS] = forwards[0];
    }
}

void block_encrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    _mm_storeu_si128((void *)output, aesni_encrypt(keys, _mm_loadu_si128((const void *)input)));
}

void block_decrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    _mm_storeu_si128((void *)output, aesni_decrypt(keys, _mm_loadu_si128((const void *)input)));
}
