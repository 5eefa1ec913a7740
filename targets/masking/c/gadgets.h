/* The one nonlinear gadget, in C. No single value that it computes depends on a secret, and with three shares
 * no pair does. Which values meet in a register or on a bus is left to the compiler. */
#ifndef MASKING_GADGETS_H
#define MASKING_GADGETS_H

#include "constant_time.h"
#include "masking.h"
#include "randombytes.h"

#if MASKING_SHARES > 3
#error "masked-c takes 2 or 3 shares: leave out --shares, or give --shares 3"
#endif

#define EACH_SHARE(share) _Pragma("GCC unroll 3") for (unsigned share = 0; share < MASKING_SHARES; share++)

/* x ^= a | b, where the three have independent masks. The barriers stop the compiler from factoring
 * a0 b0 ^ a0 b1 into a0 (b0 ^ b1), or from summing products before their mask is in.
 *
 * With two shares, the mask of x hides each product, so no randomness is needed. With three, each pair of
 * shares draws a word, as in PINI1 (Cassiers and Standaert, 2020), which composes with any linear step. */
static inline __attribute__((always_inline)) void gadget_xor_or(masked_word *x, const masked_word *a,
                                                                const masked_word *b)
{
#if MASKING_SHARES == 3
    uint32_t pads[3];
    randombytes((unsigned char *)pads, sizeof pads);
#endif
    EACH_SHARE (i) {
        uint32_t sum = ct_barrier(x->shares[i] ^ ct_barrier(a->shares[i] | b->shares[i]));
        EACH_SHARE (j) {
            if (j == i)
                continue;
#if MASKING_SHARES == 3
            uint32_t pad = pads[i + j - 1];
            uint32_t padded = ct_barrier(a->shares[i] & ct_barrier(b->shares[j] ^ pad));
            sum = ct_barrier(sum ^ ct_barrier(padded ^ ct_barrier(~a->shares[i] & pad)));
#else
            sum = ct_barrier(sum ^ ct_barrier(a->shares[i] & b->shares[j]));
#endif
        }
        x->shares[i] = sum;
    }
}

#endif
