/* What operation.c needs from the adapter of either C interface: plain.c or shared.c. */
#ifndef HARNESS_INTERFACE_H
#define HARNESS_INTERFACE_H

#include "operation.h"

#ifdef LEAKBENCH_NO_ENCRYPT
#define HARNESS_DECRYPTING 1
#elif defined(LEAKBENCH_NO_DECRYPT)
#define HARNESS_DECRYPTING 0
#else
#define HARNESS_DECRYPTING (harness.decrypt)
#endif

#define START(name) (harness.buffers[HARNESS_##name].start)
#define BYTES(name) (harness.buffers[HARNESS_##name].bytes)

/* Sets the sizes of the shared buffers from those of the plain ones. */
void harness_size_shares(void);

int harness_call_cipher(void);

#endif
