#include <stdlib.h>

#include "randombytes.h"
#include "weak.h"

WEAK int rand(void)
{
    unsigned value;
    randombytes((unsigned char *)&value, sizeof value);
    return (int)(value & RAND_MAX);
}

WEAK void srand(unsigned seed)
{
    (void)seed;
}

WEAK int abs(int value)
{
    return value < 0 ? -value : value;
}

WEAK void abort(void)
{
    __builtin_trap();
}

WEAK void exit(int status)
{
    (void)status;
    __builtin_trap();
}
