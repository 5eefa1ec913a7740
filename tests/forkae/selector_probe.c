/* Stands in for the modes, to reach each output selector of a back end through the NIST interface.
 * The AD is a selector byte, a tweak and a difference to XOR into it; the message starts with the block.
 * The output is the two result blocks, zero where not selected. */
#include "block.h"
#include "crypto_aead.h"

enum { FIRST = 1, SECOND = 2, INVERSE = 4, FROM_C1 = 8 };

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)nsec, (void)npub;
    if (mlen + FORKAE_TAG_BYTES != 2 * BLOCK_BYTES || adlen != 1 + 2 * FORKSKINNY_TWEAK_BYTES)
        return -1;
    forkskinny_context context;
    forkskinny_tweak tweak;
    tweak_load(&tweak, ad + 1, FORKSKINNY_TWEAK_BYTES);
    forkskinny_init(&context, k, &tweak);

    /* Each byte of the counter field takes its own path, since no message is long enough to reach them all. */
    tweak_load(&tweak, ad + 1 + FORKSKINNY_TWEAK_BYTES, FORKSKINNY_TWEAK_BYTES);
    for (unsigned i = FORKAE_COUNTER_OFFSET; i < FORKAE_COUNTER_OFFSET + FORKAE_COUNTER_BYTES; i++) {
        forkskinny_xor_counter(&context, i, tweak.bytes[i]);
        tweak.bytes[i] = 0;
    }
    forkskinny_xor_tweak(&context, &tweak);

    forkskinny_block input, first = {{0}}, second = {{0}};
    forkskinny_block *other = ad[0] & SECOND ? &second : NULL;
    block_load(&input, m, BLOCK_BYTES);
    if (ad[0] & INVERSE)
        forkskinny_decrypt(&context, &first, other, &input, ad[0] & FROM_C1 ? FORKSKINNY_C1 : FORKSKINNY_C0);
    else
        forkskinny_encrypt(&context, ad[0] & FIRST ? &first : NULL, other, &input);
    block_store(c, &first, BLOCK_BYTES);
    block_store(c + BLOCK_BYTES, &second, BLOCK_BYTES);
    *clen = 2 * BLOCK_BYTES;
    return 0;
}

/* With both directions the back end is compiled as in the real build, whose object files are then reused. */
int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    return crypto_aead_encrypt(m, mlen, c, clen, ad, adlen, nsec, npub, k);
}
