/* Romulus-N on shares. Key, nonce, AD, message and state are secret. This file reads no share. */
#include "crypto_aead_shared.h"
#include "fixslice.h"
#include "fixslice_constants.h"

#define ROUNDS 40
#define BLOCK_BYTES 16
#define BLOCK_WORDS 4
#define MAX_BYTES (SIZE_MAX / 4)

enum { DOMAIN_AD = 0x08, DOMAIN_LAST_AD = 0x18, AD_SHORT = 2, DOMAIN_MESSAGE = 4, DOMAIN_LAST = 0x14, SHORT = 1 };

typedef masked_word masked_block[BLOCK_WORDS];

typedef struct {
    masked_word keys[2 * ROUNDS];
    masked_block state;
    masked_block tweak; /* the TK2 that the keys hold */
    uint64_t tk1;       /* likewise the first half of TK1; the second is always zero */
    uint64_t counter;
} romulus;

void romulus_g_share(uint32_t *x);

static size_t block_bytes(size_t left)
{
    return left < BLOCK_BYTES ? left : BLOCK_BYTES;
}

static void count(romulus *operation)
{
    uint64_t next = operation->counter << 1;
    operation->counter = next >> 56 ? next ^ (1ull << 56 | 0x95) : next;
}

static void xor_padded(masked_word *block, const masked_word *data, size_t bytes)
{
    masked_xor(block, data, bytes);
    if (bytes < BLOCK_BYTES)
        masked_xor_public_byte(block, BLOCK_BYTES - 1, (uint8_t)bytes);
}

static void add_array(romulus *operation, const masked_word *cells, unsigned array)
{
    for (unsigned share = 0; share < MASKING_SHARES; share++)
        for (unsigned half = 0; half < 2; half++)
            fixslice_add_half(&operation->keys->shares[share], &cells[2 * half].shares[share], 2 * array + half, 3,
                              ROUNDS);
}

static void set_tweak(romulus *operation, const masked_word *data, size_t bytes)
{
    xor_padded(operation->tweak, data, bytes);
    add_array(operation, operation->tweak, 1);
    masked_clear(operation->tweak, BLOCK_WORDS);
    xor_padded(operation->tweak, data, bytes);
}

static void encrypt_state(romulus *operation, unsigned domain)
{
    uint64_t change = operation->tk1 ^ (operation->counter | (uint64_t)domain << 56);
    const masked_word half[2] = {{{(uint32_t)change}}, {{(uint32_t)(change >> 32)}}};
    fixslice_add_tk1(operation->keys->shares, half->shares, 0, ROUNDS);
    operation->tk1 ^= change;

    uint32_t *shares = operation->state->shares;
    masked_refresh(operation->state, BLOCK_WORDS);
    for (unsigned share = 0; share < MASKING_SHARES; share++)
        fixslice_pack(shares + share, shares + share, 0);
    fixslice_forwards(shares, operation->keys->shares, 0, ROUNDS);
    for (unsigned share = 0; share < MASKING_SHARES; share++)
        fixslice_unpack(shares + share, shares + share, ROUNDS);
}

/* AD blocks go in turn into the state and into the tweak. The nonce is the tweak from then on. */
static void start(romulus *operation, const masked_word *key, const masked_word *nonce, const masked_word *ad,
                  size_t left)
{
    for (unsigned i = 0; i < 2 * ROUNDS; i++)
        operation->keys[i] = (masked_word){{fixslice_constants[i]}};
    add_array(operation, key, 2);
    masked_clear(operation->state, BLOCK_WORDS);
    masked_clear(operation->tweak, BLOCK_WORDS);
    operation->tk1 = 0;
    operation->counter = 1;

    size_t bytes, index = 0;
    do {
        bytes = block_bytes(left);
        if (index % 2 == 0) {
            xor_padded(operation->state, ad + BLOCK_WORDS * index, bytes);
        } else {
            set_tweak(operation, ad + BLOCK_WORDS * index, bytes);
            encrypt_state(operation, DOMAIN_AD);
        }
        count(operation);
        index++;
        left -= bytes;
    } while (left > 0);

    set_tweak(operation, nonce, BLOCK_BYTES);
    encrypt_state(operation, DOMAIN_LAST_AD | (bytes < BLOCK_BYTES ? AD_SHORT : 0));
    operation->counter = 1;
}

static void squeeze(const romulus *operation, masked_word *block)
{
    masked_copy(block, operation->state, BLOCK_BYTES);
    for (unsigned share = 0; share < MASKING_SHARES; share++)
        romulus_g_share(&block->shares[share]);
}

/* plaintext is either input or output. */
static void transform(romulus *operation, masked_word *output, const masked_word *input,
                      const masked_word *plaintext, size_t left)
{
    size_t offset = 0;
    do {
        size_t bytes = block_bytes(left);
        masked_block stream;
        squeeze(operation, stream);
        masked_copy(output + offset, stream, bytes);
        masked_xor(output + offset, input + offset, bytes);
        xor_padded(operation->state, plaintext + offset, bytes);
        offset += BLOCK_WORDS;
        left -= bytes;
        count(operation);
        encrypt_state(operation, left > 0 ? DOMAIN_MESSAGE : DOMAIN_LAST | (bytes < BLOCK_BYTES ? SHORT : 0));
    } while (left > 0);
}

int crypto_aead_encrypt_shared(masked_word *cs, unsigned long long *clen, const masked_word *ms,
                               unsigned long long mlen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    if (mlen > MAX_BYTES || adlen > MAX_BYTES)
        return -2;
    romulus operation;
    start(&operation, ks, npubs, ads, (size_t)adlen);
    transform(&operation, cs, ms, ms, (size_t)mlen);
    squeeze(&operation, cs + MASKING_WORDS(mlen));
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
    romulus operation;
    start(&operation, ks, npubs, ads, (size_t)adlen);
    transform(&operation, ms, cs, ms, bytes);

    masked_block difference;
    squeeze(&operation, difference);
    masked_xor(difference, cs + MASKING_WORDS(bytes), CRYPTO_ABYTES);
    *mlen = bytes;
    return masked_release(ms, bytes, difference, BLOCK_WORDS);
}
