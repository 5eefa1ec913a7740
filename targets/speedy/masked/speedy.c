/* Masked SPEEDY: the bit-sliced circuits with a gadget for each gate, and the linear steps share by share.
 *
 * Every gadget's output gets a fresh mask and MixColumns is invertible, so the two operands of a gate always
 * have independent masks. Both entry points return -2 unless they get whole blocks. */
#include "columns.h"
#include "crypto_aead_shared.h"
#include "gadgets.h"
#include "leakbench_rounds.h"

typedef masked_word wire;

static inline wire complement(wire a)
{
    a.shares[0] = ~a.shares[0];
    return a;
}

static inline wire masked_sum(wire a, wire b)
{
    EACH_SHARE (share)
        a.shares[share] = ct_barrier(a.shares[share] ^ b.shares[share]);
    return a;
}

/* Not inlined: a copy for every gate would not fit a small board. */
static __attribute__((noinline)) wire masked_either(wire a, wire b)
{
    wire result = {{0}};
#if MASKING_SHARES == 2 /* with three shares the gadget draws its own masks */
    randombytes((unsigned char *)result.shares, sizeof result.shares[0]);
    result.shares[1] = result.shares[0];
#endif
    gadget_xor_or(&result, &a, &b);
    return result;
}

#define XOR(z, a, b) z = masked_sum(a, b);
#define AND(z, a, b) z = complement(masked_either(complement(a), complement(b)));
#define OR(z, a, b) z = masked_either(a, b);
#define AND_NOT(z, a, b) z = complement(masked_either(complement(a), b));
#define OR_NOT(z, a, b) z = masked_either(a, complement(b));
#define NOT(z, a) z = complement(a);
#include "sbox.h"

#define EACH_WORD(column, share) EACH_SHARE (share) EACH_COLUMN (column)

static void bytes_of_share(uint8_t *bytes, const masked_word *words, unsigned share)
{
    for (unsigned i = 0; i < BLOCK_BYTES / 4; i++)
        store_le32(bytes + 4 * i, words[i].shares[share]);
}

static void load(wire *state, const masked_word *block)
{
    for (unsigned share = 0; share < MASKING_SHARES; share++) {
        uint8_t bytes[BLOCK_BYTES];
        uint32_t columns[SPEEDY_COLUMNS];
        bytes_of_share(bytes, block, share);
        speedy_load(columns, bytes);
        EACH_COLUMN (column)
            state[column].shares[share] = columns[column];
    }
}

static void store(masked_word *block, const wire *state)
{
    for (unsigned share = 0; share < MASKING_SHARES; share++) {
        uint8_t bytes[BLOCK_BYTES];
        uint32_t columns[SPEEDY_COLUMNS];
        EACH_COLUMN (column)
            columns[column] = state[column].shares[share];
        speedy_store(bytes, columns);
        for (unsigned i = 0; i < BLOCK_BYTES / 4; i++)
            block[i].shares[share] = load_le32(bytes + 4 * i);
    }
}

static void add_key(wire *state, const block_keys *keys, unsigned round)
{
    EACH_WORD (column, share)
        state[column].shares[share] ^= keys[share].columns[round][column];
}

static void encrypt(wire *state, const block_keys *keys)
{
    add_key(state, keys, 0);
    for (unsigned round = 1; round <= SPEEDY_ROUNDS; round++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        speedy_substitute(state);
        EACH_WORD (column, share)
            state[column].shares[share] = rotate_left(state[column].shares[share], column);
        speedy_substitute(state);
        if (round < SPEEDY_ROUNDS)
            EACH_WORD (column, share)
                state[column].shares[share] = speedy_shift_and_mix(state[column].shares[share], column);
        add_key(state, keys, round);
    }
}

/* The inverse circuit's outputs are sums of shared gates, so their masks may be related until refreshed. */
static void unsubstitute(wire *state)
{
    speedy_unsubstitute(state);
    masked_refresh(state, SPEEDY_COLUMNS);
}

static void decrypt(wire *state, const block_keys *keys)
{
    for (unsigned round = SPEEDY_ROUNDS; round > 0; round--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        add_key(state, keys, round);
        if (round < SPEEDY_ROUNDS)
            EACH_WORD (column, share)
                state[column].shares[share] = speedy_unmix_and_unshift(state[column].shares[share], column);
        unsubstitute(state);
        EACH_WORD (column, share)
            state[column].shares[share] = rotate_right(state[column].shares[share], column);
        unsubstitute(state);
    }
    add_key(state, keys, 0);
}

static inline int each_block(void (*transform)(wire *, const block_keys *), masked_word *output,
                             const masked_word *input, size_t length, const masked_word *key)
{
    block_keys keys[MASKING_SHARES];
    for (unsigned share = 0; share < MASKING_SHARES; share++) {
        uint8_t bytes[BLOCK_KEY_BYTES];
        bytes_of_share(bytes, key, share);
        speedy_schedule(&keys[share], bytes);
    }
    speedy_add_constants(&keys[0]);
    for (; length >= BLOCK_BYTES; length -= BLOCK_BYTES, input += BLOCK_BYTES / 4, output += BLOCK_BYTES / 4) {
        wire state[SPEEDY_COLUMNS];
        load(state, input);
        transform(state, keys);
        store(output, state);
    }
    return length ? -2 : 0;
}

int crypto_aead_encrypt_shared(masked_word *cs, unsigned long long *clen, const masked_word *ms,
                               unsigned long long mlen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    (void)ads, (void)npubs;
    *clen = mlen;
    return adlen ? -2 : each_block(encrypt, cs, ms, (size_t)mlen, ks);
}

int crypto_aead_decrypt_shared(masked_word *ms, unsigned long long *mlen, const masked_word *cs,
                               unsigned long long clen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    (void)ads, (void)npubs;
    *mlen = clen;
    return adlen ? -2 : each_block(decrypt, ms, cs, (size_t)clen, ks);
}
