/* AES-128, bit-sliced within one block. No branch or address depends on a secret.
 *
 * Byte r of word b holds row r: bit b of its four columns in the low nibble, and bit b + 4 in the high one. */
#include "../schedule.h"
#include "aes_circuits.h"
#include "block_cipher.h"
#include "gates.h"
#include "leakbench_rounds.h"

#define LOW_NIBBLES 0x0f0f0f0fu

/* Between little-endian columns and slices, either way. */
static void transpose(uint32_t s[4])
{
    swap_bits(&s[0], &s[1], 1, 0x55555555);
    swap_bits(&s[2], &s[3], 1, 0x55555555);
    swap_bits(&s[0], &s[2], 2, 0x33333333);
    swap_bits(&s[1], &s[3], 2, 0x33333333);
}

/* In GF(2)[w] / (w^4 + w + 1). */
ALWAYS_INLINE void multiply_nibbles(wire product[4], const wire a[4], const wire b[4])
{
    wire a03 = a[0] ^ a[3], a23 = a[2] ^ a[3], a12 = a[1] ^ a[2];
    product[0] = (a[0] & b[0]) ^ (a[3] & b[1]) ^ (a[2] & b[2]) ^ (a[1] & b[3]);
    product[1] = (a[1] & b[0]) ^ (a03 & b[1]) ^ (a23 & b[2]) ^ (a12 & b[3]);
    product[2] = (a[2] & b[0]) ^ (a[1] & b[1]) ^ (a03 & b[2]) ^ (a23 & b[3]);
    product[3] = (a[3] & b[0]) ^ (a[2] & b[1]) ^ (a[1] & b[2]) ^ (a03 & b[3]);
}

/* The inverse of h Y + l is (h Y + h + l) over its norm, which is h l plus a linear function of the byte. */
static void invert(wire inverse[8], const wire byte[8])
{
    const wire *low = byte, *high = byte + 4;
    wire norm[4], squares[4], sum[4], scale[4];
    multiply_nibbles(norm, high, low);
    AES_NORM_SQUARES(squares, byte);
    EACH_WORD (i) {
        norm[i] ^= squares[i];
        sum[i] = high[i] ^ low[i];
    }
    AES_INVERT_NIBBLE(scale, norm);
    multiply_nibbles(inverse + 4, scale, high);
    multiply_nibbles(inverse, scale, sum);
}

/* Only the low nibbles of the wires count. */
ALWAYS_INLINE void split(wire bits[8], const uint32_t s[4])
{
    EACH_WORD (b)
        bits[b] = s[b], bits[b + 4] = s[b] >> 4;
}

ALWAYS_INLINE void join(uint32_t s[4], const wire bits[8])
{
    EACH_WORD (b)
        s[b] = (bits[b] & LOW_NIBBLES) | (bits[b + 4] & LOW_NIBBLES) << 4;
}

static void sub_bytes(uint32_t s[4])
{
    wire bits[8], tower[8], inverse[8];
    split(bits, s);
    AES_TO_TOWER(tower, bits);
    invert(inverse, tower);
    AES_FROM_TOWER_AFFINE(bits, inverse);
    join(s, bits);
}

static void inverse_sub_bytes(uint32_t s[4])
{
    wire bits[8], tower[8], inverse[8];
    split(bits, s);
    AES_UNDO_AFFINE_TO_TOWER(tower, bits);
    invert(inverse, tower);
    AES_FROM_TOWER(bits, inverse);
    join(s, bits);
}

/* The rows in by_two move two columns, and then rows 1 and 3 one more. */
#define FORWARDS 0x33330000
#define BACKWARDS 0x00333300

ALWAYS_INLINE void shift_rows(uint32_t s[4], uint32_t by_two)
{
    EACH_WORD (b) {
        swap_bits(&s[b], &s[b], 2, by_two);
        s[b] = (s[b] & 0x00ff00ff) | (s[b] >> 1 & 0x77007700) | (s[b] << 3 & 0x88008800);
    }
}

/* Multiplies every byte by x. */
ALWAYS_INLINE void double_bytes(uint32_t s[4])
{
    uint32_t top = s[3] >> 4 & LOW_NIBBLES, fourth = (s[3] & LOW_NIBBLES) ^ top;
    s[3] = s[2] ^ top;
    s[2] = s[1];
    s[1] = s[0] ^ top;
    s[0] = fourth << 4 | top;
}

static void mix_columns(uint32_t s[4])
{
    uint32_t pairs[4];
    EACH_WORD (b) {
        pairs[b] = s[b] ^ rotate_right(s[b], 8);
        s[b] = rotate_right(s[b], 8) ^ rotate_right(pairs[b], 16);
    }
    double_bytes(pairs);
    EACH_WORD (b)
        s[b] ^= pairs[b];
}

/* The inverse is MixColumns after a multiplication by 4 x^2 + 5. */
static void inverse_mix_columns(uint32_t s[4])
{
    uint32_t opposite[4];
    EACH_WORD (b)
        opposite[b] = s[b] ^ rotate_right(s[b], 16);
    double_bytes(opposite);
    double_bytes(opposite);
    EACH_WORD (b)
        s[b] ^= opposite[b];
    mix_columns(s);
}

ALWAYS_INLINE void add(uint32_t s[4], const uint32_t key[4])
{
    EACH_WORD (b)
        s[b] ^= key[b];
}

static void load(uint32_t s[4], const uint8_t *bytes)
{
    EACH_WORD (c)
        s[c] = load_le32(bytes + 4 * c);
    transpose(s);
}

static void store(uint8_t *bytes, uint32_t s[4])
{
    transpose(s);
    EACH_WORD (c)
        store_le32(bytes + 4 * c, s[c]);
}

void block_expand_key(block_keys *keys, const uint8_t *key, unsigned directions)
{
    (void)directions;
    uint32_t columns[4], substituted[4];
    EACH_WORD (c)
        columns[c] = load_le32(key + 4 * c);
    load(keys->sliced[0], key);
    for (unsigned round = 0; round < AES_ROUNDS; round++) {
        EACH_WORD (b)
            substituted[b] = keys->sliced[round][b];
        sub_bytes(substituted);
        transpose(substituted);
        aes_step_key(columns, columns, substituted[3], round);
        EACH_WORD (c)
            keys->sliced[round + 1][c] = columns[c];
        transpose(keys->sliced[round + 1]);
    }
}

void block_encrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint32_t s[4];
    load(s, input);
    add(s, keys->sliced[0]);
    for (unsigned round = 1; round <= AES_ROUNDS; round++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        sub_bytes(s);
        shift_rows(s, FORWARDS);
        if (round < AES_ROUNDS)
            mix_columns(s);
        add(s, keys->sliced[round]);
    }
    store(output, s);
}

void block_decrypt(const block_keys *keys, uint8_t *output, const uint8_t *input)
{
    uint32_t s[4];
    load(s, input);
    for (unsigned round = AES_ROUNDS; round > 0; round--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        add(s, keys->sliced[round]);
        if (round < AES_ROUNDS)
            inverse_mix_columns(s);
        shift_rows(s, BACKWARDS);
        inverse_sub_bytes(s);
    }
    add(s, keys->sliced[0]);
    store(output, s);
}
