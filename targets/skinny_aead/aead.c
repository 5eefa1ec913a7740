/* SKINNY-AEAD. With three tweakey arrays they are: counter and domain; nonce; key. With two: counter, domain
 * and nonce; key. Time depends only on the lengths. Both functions return -2 for input that is too long. */
#include <stdbool.h>

#include "api.h"
#include "constant_time.h"
#include "crypto_aead.h"
#include "tbc.h"

#define TWO_ARRAYS (SKINNY_TWEAKEY_ARRAYS == 2)
#define COUNTER_BITS (TWO_ARRAYS ? 24 : 64)
#define COUNTER_FEEDBACK 0x1bu
#define DOMAIN_POSITION (TWO_ARRAYS ? 3 : 15)
#define MEMBER ((CRYPTO_NPUBBYTES == 12 ? 0x10 : 0) | (CRYPTO_ABYTES == 8 ? 0x08 : 0))

enum { MESSAGE, SHORT_MESSAGE, AD, SHORT_AD, TAG, TAG_AFTER_SHORT };
enum { REJECTED = -1, TOO_LONG = -2 };

typedef struct {
    uint64_t counter; /* of the next call */
    uint64_t loaded_counter;
    unsigned loaded_domain;
    tbc_context context;
} tweaks;

static void start(tweaks *t, const uint8_t *key, const uint8_t *nonce)
{
    tbc_block tweakey[SKINNY_TWEAKEY_ARRAYS];
    tweakey[0] = (tbc_block){{1}};
    tweakey[0].bytes[DOMAIN_POSITION] = MEMBER | MESSAGE;
#if TWO_ARRAYS
    for (unsigned i = 1; i < 4; i++)
        tweakey[0].words[i] = load_le32(nonce + 4 * (i - 1));
#else
    tbc_load(&tweakey[1], nonce, CRYPTO_NPUBBYTES);
#endif
    tbc_load(&tweakey[SKINNY_TWEAKEY_ARRAYS - 1], key, CRYPTO_KEYBYTES);
    tbc_init(&t->context, tweakey);
    t->counter = t->loaded_counter = 1;
    t->loaded_domain = MESSAGE;
}

/* Returns the context of the next call, and steps the counter. */
static const tbc_context *next_call(tweaks *t, unsigned domain)
{
    uint64_t change = t->counter ^ t->loaded_counter;
    tbc_block difference = {{(uint32_t)change, (uint32_t)(change >> 32)}};
    difference.bytes[DOMAIN_POSITION] = (uint8_t)(domain ^ t->loaded_domain);
    for (unsigned half = 0; half < 2; half++)
        if (difference.words[2 * half] | difference.words[2 * half + 1]) /* both are public */
            tbc_xor_tk1(&t->context, half, difference.words + 2 * half);
    t->loaded_counter = t->counter;
    t->loaded_domain = domain;
    uint64_t feedback = t->counter >> (COUNTER_BITS - 1) ? COUNTER_FEEDBACK : 0;
    t->counter = (t->counter << 1 & UINT64_MAX >> (64 - COUNTER_BITS)) ^ feedback;
    return &t->context;
}

static void load_padded(tbc_block *block, const uint8_t *bytes, size_t length)
{
    tbc_load(block, bytes, length);
    if (length < TBC_BLOCK_BYTES)
        block->bytes[length] = 0x80;
}

/* Returns the uncut tag. message is whichever of output and input holds the plaintext. */
static tbc_block run(uint8_t *output, const uint8_t *input, size_t length, const uint8_t *ad, size_t ad_length,
                     const uint8_t *nonce, const uint8_t *key, void (*cipher)(const tbc_context *, tbc_block *),
                     const uint8_t *message)
{
    tweaks t;
    tbc_block block, authenticator = {{0}}, checksum = {{0}};
    start(&t, key, nonce);
    for (size_t offset = 0; offset < ad_length; offset += TBC_BLOCK_BYTES) {
        size_t part = tbc_part(ad_length, offset);
        load_padded(&block, ad + offset, part);
        tbc_encrypt(next_call(&t, part == TBC_BLOCK_BYTES ? AD : SHORT_AD), &block);
        tbc_xor(&authenticator, &block);
    }

    t.counter = 1;
    for (size_t offset = 0; offset < length; offset += TBC_BLOCK_BYTES) {
        size_t part = tbc_part(length, offset);
        tbc_load(&block, input + offset, part);
        if (part == TBC_BLOCK_BYTES) {
            cipher(next_call(&t, MESSAGE), &block);
        } else {
            tbc_block keystream = {{0}};
            tbc_encrypt(next_call(&t, SHORT_MESSAGE), &keystream);
            tbc_xor(&block, &keystream);
        }
        tbc_store(output + offset, &block, part);
        load_padded(&block, message + offset, part);
        tbc_xor(&checksum, &block);
    }
    tbc_encrypt(next_call(&t, length % TBC_BLOCK_BYTES ? TAG_AFTER_SHORT : TAG), &checksum);
    tbc_xor(&checksum, &authenticator);
    return checksum;
}

static bool too_long(unsigned long long length)
{
    return (TWO_ARRAYS && length > (1ul << 27) - TBC_BLOCK_BYTES) || length > SIZE_MAX - TBC_BLOCK_BYTES;
}

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (too_long(mlen) || too_long(adlen))
        return TOO_LONG;
    *clen = mlen + CRYPTO_ABYTES;
    tbc_block tag = run(c, m, (size_t)mlen, ad, (size_t)adlen, npub, k, tbc_encrypt, m);
    tbc_store(c + mlen, &tag, CRYPTO_ABYTES);
    return 0;
}

/* Leaves zeros in m if it rejects the ciphertext. */
int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (clen < CRYPTO_ABYTES)
        return REJECTED;
    if (too_long(clen - CRYPTO_ABYTES) || too_long(adlen))
        return TOO_LONG;
    size_t length = (size_t)clen - CRYPTO_ABYTES;
    *mlen = length;
    tbc_block tag = run(m, c, length, ad, (size_t)adlen, npub, k, tbc_decrypt, m);
    return ct_release(m, length, ct_difference(tag.bytes, c + length, CRYPTO_ABYTES));
}
