#include <stdint.h>
#include <string.h>

#include "weak.h"

typedef uint32_t __attribute__((may_alias)) word;

static int word_aligned(uintptr_t bits)
{
    return bits % sizeof(word) == 0;
}

WEAK void *memcpy(void *destination, const void *source, size_t length)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    if (word_aligned((uintptr_t)to | (uintptr_t)from))
        for (; length >= sizeof(word); length -= sizeof(word), to += sizeof(word), from += sizeof(word))
            *(word *)to = *(const word *)from;
    while (length--)
        *to++ = *from++;
    return destination;
}

WEAK void *memmove(void *destination, const void *source, size_t length)
{
    if ((uintptr_t)destination - (uintptr_t)source >= length)
        return memcpy(destination, source, length);
    while (length--)
        ((uint8_t *)destination)[length] = ((const uint8_t *)source)[length];
    return destination;
}

WEAK void *memset(void *destination, int value, size_t length)
{
    uint8_t *to = destination;
    if (word_aligned((uintptr_t)to)) {
        word pattern = (uint8_t)value * UINT32_C(0x01010101);
        for (; length >= sizeof(word); length -= sizeof(word), to += sizeof(word))
            *(word *)to = pattern;
    }
    while (length--)
        *to++ = (uint8_t)value;
    return destination;
}

WEAK int memcmp(const void *left, const void *right, size_t length)
{
    for (const uint8_t *a = left, *b = right; length--; a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

/* Clang turns memcmp() == 0 into this on some targets. */
WEAK int bcmp(const void *left, const void *right, size_t length)
{
    return memcmp(left, right, length);
}

WEAK size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

WEAK int strcmp(const char *left, const char *right)
{
    return memcmp(left, right, strlen(left) + 1);
}

WEAK void explicit_bzero(void *destination, size_t length)
{
    memset(destination, 0, length);
}

#ifdef __ARM_EABI__
/* The Arm ABI's names, which Clang calls. The variants ending in 4 and 8 promise alignment. */
#define WITH_ALIGNED_VARIANTS(name, parameters, call)                                                              \
    WEAK void name parameters { call; }                                                                            \
    WEAK void name##4 parameters __attribute__((alias(#name)));                                                    \
    WEAK void name##8 parameters __attribute__((alias(#name)));

WITH_ALIGNED_VARIANTS(__aeabi_memcpy, (void *to, const void *from, size_t length), memcpy(to, from, length))
WITH_ALIGNED_VARIANTS(__aeabi_memmove, (void *to, const void *from, size_t length), memmove(to, from, length))
WITH_ALIGNED_VARIANTS(__aeabi_memset, (void *to, size_t length, int value), memset(to, value, length))
WITH_ALIGNED_VARIANTS(__aeabi_memclr, (void *to, size_t length), memset(to, 0, length))
#endif
