/* A block as a value: one register with AES-NI, four words elsewhere. Every board is little-endian. */
#ifndef AES_BLOCK_H
#define AES_BLOCK_H

#include <string.h>

#include "block_cipher.h"
#include "constant_time.h"
#include "words.h"

typedef uint32_t block __attribute__((vector_size(BLOCK_BYTES)));

ALWAYS_INLINE block load_block(const uint8_t *bytes)
{
    block value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Fills up with zeros. */
ALWAYS_INLINE block load_part(const uint8_t *bytes, size_t length)
{
    if (length >= BLOCK_BYTES)
        return load_block(bytes);
    block value = {0};
    if (length > 0)
        memcpy(&value, bytes, length);
    return value;
}

ALWAYS_INLINE void store_part(uint8_t *bytes, block value, size_t length)
{
    if (length >= BLOCK_BYTES)
        memcpy(bytes, &value, sizeof value);
    else
        memcpy(bytes, &value, length);
}

ALWAYS_INLINE block forwards(const block_keys *keys, block value)
{
#ifdef AES_IN_REGISTERS
    return (block)aesni_encrypt(keys, (__m128i)value);
#else
    block_encrypt(keys, (uint8_t *)&value, (const uint8_t *)&value);
    return value;
#endif
}

ALWAYS_INLINE block backwards(const block_keys *keys, block value)
{
#ifdef AES_IN_REGISTERS
    return (block)aesni_decrypt(keys, (__m128i)value);
#else
    block_decrypt(keys, (uint8_t *)&value, (const uint8_t *)&value);
    return value;
#endif
}

/* Returns 0 if the first words of two blocks are equal, else -1. */
ALWAYS_INLINE int compare_words(block a, block b, unsigned words)
{
    block difference = a ^ b;
    uint32_t any = 0;
    UNROLLED for (unsigned i = 0; i < words; i++)
        any |= difference[i];
    return -(int)ct_barrier((any | -ct_barrier(any)) >> 31);
}

/* Copies the bytes if status is 0, and writes zeros if it is -1. */
ALWAYS_INLINE int release(uint8_t *output, const uint8_t *input, size_t length, int status)
{
    uint32_t keep = ct_barrier(~(uint32_t)status);
    size_t done = 0;
    _Pragma("GCC unroll 4") for (; length - done >= BLOCK_BYTES; done += BLOCK_BYTES)
        store_part(output + done, load_block(input + done) & keep, BLOCK_BYTES);
    for (; done < length; done++)
        output[done] = input[done] & (uint8_t)keep;
    return status;
}

#endif
