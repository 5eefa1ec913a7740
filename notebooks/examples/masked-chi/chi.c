/* Xoodoo's nonlinear step on two shares: each of three words gains ~b & c of the other two. */
#include "leakbench_masking.h"

#ifdef GADGETS
#define AND(result, a, b, random) result = lb_and(a, b, random)
#else
/* The gadget of Ishai, Sahai and Wagner. It is secure in this order, which C does not promise to keep. */
#define AND(result, a, b, random)                                           \
    do {                                                                    \
        uint32_t sum = (random ^ (a.share[0] & b.share[1]));                \
        result.share[0] = (a.share[0] & b.share[0]) ^ random;               \
        sum ^= a.share[1] & b.share[0];                                     \
        result.share[1] = (a.share[1] & b.share[1]) ^ sum;                  \
    } while (0)
#endif

/* This runs before the trace starts. */
void share(lb_masked state[3], uint32_t random[3], const uint32_t key[3], const uint32_t masks[6])
{
    for (int i = 0; i < 3; i++) {
        state[i] = lb_mask(key[i], masks[i]);
        random[i] = masks[3 + i];
    }
}

void chi(lb_masked output[3], const lb_masked state[3], const uint32_t random[3])
{
    for (int i = 0; i < 3; i++) {
        lb_masked b = state[(i + 1) % 3], c = state[(i + 2) % 3], product;
        b.share[0] = ~b.share[0];
        AND(product, b, c, random[i]);
        output[i] = lb_xor(state[i], product);
    }
}
