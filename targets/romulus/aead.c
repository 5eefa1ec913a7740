/* The NIST interface of Romulus-N. Both functions return -2 for input that is too long, before they read it. */
#include "constant_time.h"
#include "crypto_aead.h"
#include "romulus.h"

enum { REJECTED = -1, TOO_LONG = -2 };

static bool too_long(unsigned long long length)
{
    return length > 1ull << 58 || length > SIZE_MAX - TBC_BLOCK_BYTES;
}

/* Returns the tag. */
static tbc_block run(uint8_t *output, const uint8_t *input, size_t length, const uint8_t *ad, size_t ad_length,
                     const uint8_t *nonce, const uint8_t *key, bool decrypt)
{
    romulus r;
    tbc_block first_tweak;
    if (ad_length > TBC_BLOCK_BYTES)
        romulus_load_padded(&first_tweak, ad + TBC_BLOCK_BYTES, tbc_part(ad_length, TBC_BLOCK_BYTES));
    else
        tbc_load(&first_tweak, nonce, TBC_BLOCK_BYTES);
    romulus_start(&r, key, &first_tweak);
    romulus_absorb(&r, ad, ad_length, nonce, first_tweak, true);
    romulus_forwards(&r, output, input, length, romulus_blocks(length), decrypt);
    return romulus_output(&r.state);
}

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (too_long(mlen) || too_long(adlen))
        return TOO_LONG;
    *clen = mlen + TBC_BLOCK_BYTES;
    tbc_block tag = run(c, m, (size_t)mlen, ad, (size_t)adlen, npub, k, false);
    tbc_store(c + mlen, &tag, TBC_BLOCK_BYTES);
    return 0;
}

/* Leaves zeros in m if it rejects the ciphertext. */
int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (clen < TBC_BLOCK_BYTES)
        return REJECTED;
    if (too_long(clen - TBC_BLOCK_BYTES) || too_long(adlen))
        return TOO_LONG;
    size_t length = (size_t)clen - TBC_BLOCK_BYTES;
    *mlen = length;
#ifdef ROMULUS_PINCER
    if (length > TBC_BLOCK_BYTES) {
        /* Both ends get equally many calls, and the AD's belong to the front. */
        size_t blocks = romulus_blocks(length), ad_calls = romulus_blocks((size_t)adlen) / 2 + 1;
        size_t split = blocks > ad_calls ? (blocks - ad_calls + 1) / 2 : 0;
        return ct_release(m, length, romulus_pincer_decrypt(m, c, length, ad, (size_t)adlen, npub, k, split));
    }
#endif
    tbc_block tag = run(m, c, length, ad, (size_t)adlen, npub, k, true);
    return ct_release(m, length, ct_difference(tag.bytes, c + length, TBC_BLOCK_BYTES));
}
