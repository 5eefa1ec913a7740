/* Helpers whose branches and addresses depend only on lengths and on where buffers lie. */
#ifndef CONSTANT_TIME_H
#define CONSTANT_TIME_H

#include <stddef.h>
#include <stdint.h>

/* Hides a value from the optimiser, which could otherwise turn masking into a branch. */
static inline uint32_t ct_barrier(uint32_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* Returns 0 if the strings are equal, else a value from 1 to 255. */
static inline uint32_t ct_difference(const uint8_t *a, const uint8_t *b, size_t length)
{
    uint32_t difference = 0;
    for (size_t i = 0; i < length; i++)
        difference = ct_barrier(difference | (uint32_t)(a[i] ^ b[i]));
    return difference;
}

/* Ends a decryption, given a difference from 0 to 255. Returns 0 if it is 0; otherwise zeroes the
 * plaintext and returns -1. Both cases run the same instructions. */
static inline int ct_release(uint8_t *plaintext, size_t length, uint32_t difference)
{
    uint32_t rejected = ct_barrier((difference + 0xffu) >> 8);
    uint32_t keep = ct_barrier(rejected - 1);
    size_t i = 0;
    if ((uintptr_t)plaintext % 4 == 0) {
        typedef uint32_t __attribute__((may_alias)) word;
        for (; i < length / 4 * 4; i += 4)
            *(word *)(plaintext + i) &= keep;
    }
    for (; i < length; i++)
        plaintext[i] &= (uint8_t)keep;
    return -(int)rejected;
}

#endif
