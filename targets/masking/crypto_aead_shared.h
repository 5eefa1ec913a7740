/* GMU's interface for masked implementations, with the same share count for all data.
 *
 * Data is packed into masked words. If api.h sets MASKING_TAG_BYTES, that many bytes at the end of a
 * ciphertext start a word of their own. Lengths are in bytes of unshared data. */
#ifndef MASKING_CRYPTO_AEAD_SHARED_H
#define MASKING_CRYPTO_AEAD_SHARED_H

#include "api.h"
#include "masking.h"

typedef masked_word mask_m_uint32_t, mask_c_uint32_t, mask_ad_uint32_t, mask_npub_uint32_t, mask_key_uint32_t;

/* Both return 0, -1 for a rejected ciphertext, or -2 for inputs beyond the cipher's limit. */
int crypto_aead_encrypt_shared(masked_word *cs, unsigned long long *clen, const masked_word *ms,
                               unsigned long long mlen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks);
int crypto_aead_decrypt_shared(masked_word *ms, unsigned long long *mlen, const masked_word *cs,
                               unsigned long long clen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks);

/* These four handle unmasked data, and may leave some of it on the stack. */
void generate_shares_encrypt(const unsigned char *m, masked_word *ms, unsigned long long mlen,
                             const unsigned char *ad, masked_word *ads, unsigned long long adlen,
                             const unsigned char *npub, masked_word *npubs, const unsigned char *k, masked_word *ks);
void generate_shares_decrypt(const unsigned char *c, masked_word *cs, unsigned long long clen,
                             const unsigned char *ad, masked_word *ads, unsigned long long adlen,
                             const unsigned char *npub, masked_word *npubs, const unsigned char *k, masked_word *ks);
void combine_shares_encrypt(const masked_word *cs, unsigned char *c, unsigned long long clen);
void combine_shares_decrypt(const masked_word *ms, unsigned char *m, unsigned long long mlen);

#endif
