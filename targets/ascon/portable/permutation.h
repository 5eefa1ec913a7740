/* Ascon's permutation. No branch or address depends on the state. */
#ifndef ASCON_PERMUTATION_H
#define ASCON_PERMUTATION_H

#include <stdint.h>

#include "leakbench_rounds.h"

/* A macro, so that the distances stay constants and 32-bit cores call no shift helper. */
#define DIFFUSE(x, p, q) ((x) ^ ((x) >> (p) | (x) << (64 - (p))) ^ ((x) >> (q) | (x) << (64 - (q))))

/* Runs the last rounds of the twelve. */
static void ascon_permute(uint64_t x[5], unsigned rounds)
{
    for (unsigned round = 12 - rounds; round < 12; round++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        uint64_t a0 = x[0] ^ x[4], a1 = x[1], a2 = x[1] ^ x[2] ^ (0xf0 - 0x0f * round), a3 = x[3], a4 = x[3] ^ x[4];
        uint64_t b0 = a0 ^ (~a1 & a2), b1 = a1 ^ (~a2 & a3), b2 = a2 ^ (~a3 & a4);
        uint64_t b3 = a3 ^ (~a4 & a0), b4 = a4 ^ (~a0 & a1);
        x[0] = DIFFUSE(b0 ^ b4, 19, 28);
        x[1] = DIFFUSE(b0 ^ b1, 61, 39);
        x[2] = DIFFUSE(~b2, 1, 6);
        x[3] = DIFFUSE(b2 ^ b3, 10, 17);
        x[4] = DIFFUSE(b4, 7, 41);
    }
}

#endif
