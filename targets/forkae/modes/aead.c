/* The NIST interface of PAEF, RPAEF and SAEF. Time depends only on the lengths.
 * Both functions return -2 for input that is too long, before they read or write any of it. */
#include "forkae_params.h"

#ifndef FORKAE_GCTR
#include <stdbool.h>

#include "crypto_aead.h"
#include "mode.h"

enum { REJECTED = -1, TOO_LONG = -2 };

static bool too_long(unsigned long long length)
{
#ifndef FORKAE_SAEF
    /* One block more and the index would run into the flags. */
    if (length > ((1ull << (8 * FORKAE_COUNTER_BYTES - 3)) - 1) * BLOCK_BYTES)
        return true;
#endif
    return length > SIZE_MAX - BLOCK_BYTES;
}

static void start_with_ad(forkae_state *state, const uint8_t *key, const uint8_t *nonce, const uint8_t *ad,
                          size_t ad_length, size_t message_length)
{
    if (!ad_length && message_length) {
        forkae_start(state, key, nonce, FORKAE_MESSAGE, forkae_place_of(message_length));
        return;
    }
    forkae_phase phase = message_length ? FORKAE_AD : FORKAE_AD_WITHOUT_MESSAGE;
    forkskinny_block block;
    forkae_start(state, key, nonce, phase, forkae_place_of(ad_length));
    for (; ad_length > BLOCK_BYTES; ad_length -= BLOCK_BYTES, ad += BLOCK_BYTES) {
        block_load(&block, ad, BLOCK_BYTES);
        forkae_absorb(state, &block, phase, FORKAE_INNER);
    }
    block_load(&block, ad, ad_length);
    forkae_absorb(state, &block, phase, forkae_place_of(ad_length));
}

/* Seals or opens every block but the last. Returns how many bytes that was. */
static size_t run_inner_blocks(forkae_state *state, uint8_t *output, const uint8_t *input, size_t length,
                               void (*run)(forkae_state *, forkskinny_block *, forkae_place))
{
    size_t done = 0;
    for (; length - done > BLOCK_BYTES; done += BLOCK_BYTES) {
        forkskinny_block block;
        block_load(&block, input + done, BLOCK_BYTES);
        run(state, &block, FORKAE_INNER);
        block_store(output + done, &block, BLOCK_BYTES);
    }
    return done;
}

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (too_long(mlen) || too_long(adlen))
        return TOO_LONG;
    size_t length = (size_t)mlen;
    *clen = length + BLOCK_BYTES;

    forkae_state state;
    start_with_ad(&state, k, npub, ad, (size_t)adlen, length);
    size_t done = run_inner_blocks(&state, c, m, length, forkae_seal);
    forkae_seal_last(&state, c + done, m + done, length - done);
    return 0;
}

/* Leaves zeros in m if it rejects the ciphertext. */
int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (clen < BLOCK_BYTES)
        return REJECTED;
    if (too_long(clen - BLOCK_BYTES) || too_long(adlen))
        return TOO_LONG;
    size_t length = (size_t)clen - BLOCK_BYTES;
    *mlen = length;

    forkae_state state;
    start_with_ad(&state, k, npub, ad, (size_t)adlen, length);
    size_t done = run_inner_blocks(&state, m, c, length, forkae_open);
    return ct_release(m, length, forkae_open_last(&state, m + done, c + done, length - done));
}
#endif
