/* No cipher: the message passes through, and only planted() touches the key's shares. */
#include <stdint.h>
#include <string.h>

#include "api.h"
#include "crypto_aead_shared.h"
#include "randombytes.h"

typedef unsigned char u8;
typedef unsigned long long ull;

void planted(const mask_key_uint32_t *key, uint32_t *scratch, uint32_t nonce);

int crypto_aead_encrypt_shared(mask_c_uint32_t *cs, ull *clen, const mask_m_uint32_t *ms, ull mlen,
                               const mask_ad_uint32_t *ads, ull adlen, const mask_npub_uint32_t *npubs,
                               const mask_key_uint32_t *ks)
{
    static uint32_t scratch[4];
    (void)ads, (void)adlen;
    planted(ks, scratch, npubs->shares[0]);
    memcpy(cs, ms, mlen);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt_shared(mask_m_uint32_t *ms, ull *mlen, const mask_c_uint32_t *cs, ull clen,
                               const mask_ad_uint32_t *ads, ull adlen, const mask_npub_uint32_t *npubs,
                               const mask_key_uint32_t *ks)
{
    (void)ads, (void)adlen, (void)npubs, (void)ks;
    *mlen = clen - CRYPTO_ABYTES;
    memcpy(ms, cs, *mlen);
    return 0;
}

static void share(const u8 *npub, mask_npub_uint32_t *npubs, const u8 *k, mask_key_uint32_t *ks)
{
    memcpy(npubs, npub, CRYPTO_NPUBBYTES);
    for (int i = 0; i < CRYPTO_KEYBYTES / 4; i++) {
        memcpy(&ks[i].shares[0], k + 4 * i, 4);
        randombytes((u8 *)&ks[i].shares[1], 4);
        ks[i].shares[0] ^= ks[i].shares[1];
    }
}

void generate_shares_encrypt(const u8 *m, mask_m_uint32_t *ms, const ull mlen, const u8 *ad,
                             mask_ad_uint32_t *ads, const ull adlen, const u8 *npub,
                             mask_npub_uint32_t *npubs, const u8 *k, mask_key_uint32_t *ks)
{
    memcpy(ms, m, mlen);
    memcpy(ads, ad, adlen);
    share(npub, npubs, k, ks);
}

void generate_shares_decrypt(const u8 *c, mask_c_uint32_t *cs, const ull clen, const u8 *ad,
                             mask_ad_uint32_t *ads, const ull adlen, const u8 *npub,
                             mask_npub_uint32_t *npubs, const u8 *k, mask_key_uint32_t *ks)
{
    generate_shares_encrypt(c, (mask_m_uint32_t *)cs, clen, ad, ads, adlen, npub, npubs, k, ks);
}

void combine_shares_encrypt(const mask_c_uint32_t *cs, u8 *c, ull clen) { memcpy(c, cs, clen); }

void combine_shares_decrypt(const mask_m_uint32_t *ms, u8 *m, ull mlen) { memcpy(m, ms, mlen); }
