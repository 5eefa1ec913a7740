/* Verification with expanded keys, after Minematsu, Inoue, Moriwaki, Shigeri and Kubo (SAC 2021).
 *
 * The last backward_blocks blocks of the message are undone from the tag while the others are absorbed, and
 * the two states must meet. Each step is a bijection, so every split accepts exactly the same inputs; 0 is
 * ordinary verification. Any other split needs an untruncated tag, and keys for both directions.
 *
 * Both functions return 0 or -1, in a time that depends only on the lengths and the split. */
#ifndef AES_VERIFY_H
#define AES_VERIFY_H

#include <stddef.h>

#include "block_cipher.h"

/* Below this, the inverse key schedule costs more than the second end saves. */
#ifndef AES_PINCER_MIN_BLOCKS
#define AES_PINCER_MIN_BLOCKS 4
#endif

/* An empty message counts as one block. */
int cmac_verify(const block_keys *keys, const uint8_t *message, size_t length, const uint8_t *tag,
                size_t backward_blocks);

/* The tag follows the length bytes of ciphertext. On failure the plaintext is zeroed. */
int ccm_decrypt(const block_keys *keys, uint8_t *plaintext, const uint8_t *ciphertext, size_t length,
                const uint8_t *ad, size_t ad_length, const uint8_t *nonce, size_t backward_blocks);

/* The split that this build uses. */
static inline size_t pincer_backward_blocks(size_t length)
{
#if defined(AES_PINCER) && AES_TAG_BYTES == BLOCK_BYTES
    size_t blocks = (length + BLOCK_BYTES - 1) / BLOCK_BYTES;
    return blocks < AES_PINCER_MIN_BLOCKS ? 0 : blocks / 2;
#else
    (void)length;
    return 0;
#endif
}

#endif
