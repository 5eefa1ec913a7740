#ifndef LEAKBENCH_RANDOMBYTES_H
#define LEAKBENCH_RANDOMBYTES_H

/* Hands out the next of the masks that the host supplied for this operation; all zero with masks off.
 *
 * Time depends only on the length and on alignment. It is fastest for whole, aligned words. On Arm it
 * touches only r0 to r3, and no stack. */
void randombytes(unsigned char *buffer, unsigned long long length);

#endif
