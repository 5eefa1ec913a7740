/* Ascon-AEAD128 on shares. Key, nonce, AD, message and state are secret. This file reads no share. */
#include "crypto_aead_shared.h"
#include "leakbench_rounds.h"

#define RATE_BYTES 16
#define MAX_BYTES (SIZE_MAX / 4)

/* Where each lane starts. The last word belongs to permutation.S. */
enum { X0 = 0, X1 = 2, X2 = 4, X3 = 6, X4 = 8, HELPER = 10, STATE_WORDS };

void ascon_masked_rounds(masked_word *state, unsigned first, unsigned stop);

static void permute(masked_word *state, unsigned rounds)
{
    unsigned first = 12 - rounds;
#ifdef LEAKBENCH_ROUND_HOOKS
    for (; first < 11; first++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        ascon_masked_rounds(state, first, first + 1);
    }
#endif
    LEAKBENCH_ROUNDS_AHEAD(1);
    ascon_masked_rounds(state, first, 12);
}

static size_t block_bytes(size_t left)
{
    return left < RATE_BYTES ? left : RATE_BYTES;
}

static void absorb(masked_word *state, const masked_word *data, size_t bytes)
{
    masked_xor(state, data, bytes);
    if (bytes < RATE_BYTES)
        masked_xor_public_byte(state, bytes, 0x01);
}

static void start(masked_word *state, const masked_word *key, const masked_word *nonce, const masked_word *ad,
                  size_t ad_bytes)
{
    static const uint32_t initial_value[2] = {0x808c0001, 0x00001000};
    masked_clear(state, STATE_WORDS);
    masked_refresh(state, STATE_WORDS);
    masked_xor_public(state + X0, initial_value, 2);
    masked_xor(state + X1, key, CRYPTO_KEYBYTES);
    masked_xor(state + X3, nonce, CRYPTO_NPUBBYTES);
    permute(state, 12);
    masked_xor(state + X3, key, CRYPTO_KEYBYTES);

    for (size_t done = 0; ad_bytes > 0 && done <= ad_bytes; done += RATE_BYTES) {
        absorb(state, ad + done / 4, block_bytes(ad_bytes - done));
        permute(state, 8);
    }
    masked_xor_public_byte(state + X4, 7, 0x80);
}

/* plaintext is either input or output. Leaves the tag in x3 and x4. */
static void transform(masked_word *state, masked_word *output, const masked_word *input,
                      const masked_word *plaintext, size_t length, const masked_word *key)
{
    for (size_t done = 0; done <= length; done += RATE_BYTES) {
        size_t bytes = block_bytes(length - done);
        masked_copy(output + done / 4, state, bytes);
        masked_xor(output + done / 4, input + done / 4, bytes);
        absorb(state, plaintext + done / 4, bytes);
        if (bytes == RATE_BYTES)
            permute(state, 8);
    }
    masked_xor(state + X2, key, CRYPTO_KEYBYTES);
    permute(state, 12);
    masked_xor(state + X3, key, CRYPTO_KEYBYTES);
}

int crypto_aead_encrypt_shared(masked_word *cs, unsigned long long *clen, const masked_word *ms,
                               unsigned long long mlen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    if (mlen > MAX_BYTES || adlen > MAX_BYTES)
        return -2;
    masked_word state[STATE_WORDS];
    start(state, ks, npubs, ads, (size_t)adlen);
    transform(state, cs, ms, ms, (size_t)mlen, ks);
    masked_copy(cs + MASKING_WORDS(mlen), state + X3, CRYPTO_ABYTES);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt_shared(masked_word *ms, unsigned long long *mlen, const masked_word *cs,
                               unsigned long long clen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    if (clen < CRYPTO_ABYTES)
        return -1;
    if (clen > MAX_BYTES || adlen > MAX_BYTES)
        return -2;
    size_t bytes = (size_t)clen - CRYPTO_ABYTES;
    masked_word state[STATE_WORDS];
    start(state, ks, npubs, ads, (size_t)adlen);
    transform(state, ms, cs, ms, bytes, ks);
    masked_xor(state + X3, cs + MASKING_WORDS(bytes), CRYPTO_ABYTES);
    *mlen = bytes;
    return masked_release(ms, bytes, state + X3, CRYPTO_ABYTES / 4);
}
