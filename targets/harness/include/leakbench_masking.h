/* First-order Boolean masking in C: barriers, and gadgets on two shares.
 *
 * Every value that these compute is independent of the secrets, under any compiler and in any composition. Two shares
 * can still follow each other in a register or on a bus, which C cannot prevent. `leakbench repair` mends that. */
#ifndef LEAKBENCH_MASKING_H
#define LEAKBENCH_MASKING_H

#include <stdint.h>

/* It stands for share[0] ^ share[1]. */
typedef struct {
    uint32_t share[2];
} lb_masked;

/* Returns its argument and hides where that came from, so the compiler cannot regroup the terms on either side. */
static inline uint32_t lb_barrier(uint32_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

static inline lb_masked lb_shares(uint32_t first, uint32_t second)
{
    lb_masked result = {{lb_barrier(first), lb_barrier(second)}};
    return result;
}

/* These two handle the secret itself, so call them outside the code that is tested. */
static inline lb_masked lb_mask(uint32_t secret, uint32_t random) { return lb_shares(secret ^ random, random); }
static inline uint32_t lb_unmask(lb_masked a) { return a.share[0] ^ a.share[1]; }

/* Each `random` below must be a fresh, uniform word that is used nowhere else. */
static inline lb_masked lb_refresh(lb_masked a, uint32_t random)
{
    return lb_shares(a.share[0] ^ random, a.share[1] ^ random);
}

static inline lb_masked lb_xor(lb_masked a, lb_masked b)
{
    return lb_shares(a.share[0] ^ b.share[0], a.share[1] ^ b.share[1]);
}

static inline lb_masked lb_xor_public(lb_masked a, uint32_t b) { return lb_shares(a.share[0] ^ b, a.share[1]); }
static inline lb_masked lb_and_public(lb_masked a, uint32_t b) { return lb_shares(a.share[0] & b, a.share[1] & b); }
static inline lb_masked lb_not(lb_masked a) { return lb_xor_public(a, 0xffffffffu); }

/* `count` is public, and below 32. */
static inline lb_masked lb_rotate_left(lb_masked a, unsigned count)
{
    return lb_shares(a.share[0] << count | a.share[0] >> (-count & 31),
                     a.share[1] << count | a.share[1] >> (-count & 31));
}

/* One share of a product: a & (own ^ other) ^ random, in which `other` never appears without `random`. */
static inline uint32_t lb_product_share(uint32_t a, uint32_t own, uint32_t other, uint32_t random)
{
    uint32_t crossed = lb_barrier(a & lb_barrier(other ^ random));
    return lb_barrier(a & own) ^ lb_barrier(lb_barrier(~a & random) ^ crossed);
}

/* The gadget PINI1 of Cassiers and Standaert (2020). It needs no refresh first, even if a and b have related masks. */
static inline lb_masked lb_and(lb_masked a, lb_masked b, uint32_t random)
{
    return lb_shares(lb_product_share(a.share[0], b.share[0], b.share[1], random),
                     lb_product_share(a.share[1], b.share[1], b.share[0], random));
}

static inline lb_masked lb_or(lb_masked a, lb_masked b, uint32_t random)
{
    return lb_not(lb_and(lb_not(a), lb_not(b), random));
}

#endif
