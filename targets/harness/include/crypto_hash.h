/* For folders that hold a hash function beside the cipher. It is compiled, and never called. */
#ifndef LEAKBENCH_CRYPTO_HASH_H
#define LEAKBENCH_CRYPTO_HASH_H

int crypto_hash(unsigned char *out, const unsigned char *in, unsigned long long inlen);

#endif
