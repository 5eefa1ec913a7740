/* The gates of bit-sliced circuits, on plain words. Each writes its first operand. */
#ifndef BLOCK_GATES_H
#define BLOCK_GATES_H

#include <stdint.h>

typedef uint32_t wire;

#define XOR(z, a, b) z = a ^ b;
#define AND(z, a, b) z = a & b;
#define OR(z, a, b) z = a | b;
#define AND_NOT(z, a, b) z = a & ~b;
#define OR_NOT(z, a, b) z = a | ~b;
#define NOT(z, a) z = ~a;

#endif
