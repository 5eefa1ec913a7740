#include "romulus.h"

enum {
    AD = 0x08,
    LAST_AD_FULL = 0x18,
    LAST_AD_SHORT = 0x1a,
    MESSAGE = 0x04,
    LAST_MESSAGE_FULL = 0x14,
    LAST_MESSAGE_SHORT = 0x15,
};

void romulus_load_padded(tbc_block *block, const uint8_t *bytes, size_t length)
{
    tbc_load(block, bytes, length);
    if (length < TBC_BLOCK_BYTES)
        block->bytes[TBC_BLOCK_BYTES - 1] = (uint8_t)length;
}

tbc_block romulus_output(const tbc_block *state)
{
    tbc_block output;
    for (unsigned i = 0; i < 4; i++) {
        uint32_t x = state->words[i];
        output.words[i] = (x >> 1 & ROMULUS_EACH_BYTE(0x7f)) | ((x << 7 ^ x) & ROMULUS_EACH_BYTE(0x80));
    }
    return output;
}

void romulus_start(romulus *r, const uint8_t *key, const tbc_block *tk2)
{
    tbc_block tweakey[3] = {{{0}}, *tk2, {{0}}};
    tbc_load(&tweakey[2], key, TBC_BLOCK_BYTES);
    tbc_init(&r->context, tweakey);
    r->state = tweakey[0];
    r->tk1 = 0;
}

static void select_domain(romulus *r, unsigned domain)
{
    uint64_t tk1 = r->counter | (uint64_t)domain << ROMULUS_COUNTER_BITS, change = tk1 ^ r->tk1;
    tbc_xor_tk1(&r->context, 0, (const uint32_t[2]){(uint32_t)change, (uint32_t)(change >> 32)});
    r->tk1 = tk1;
}

static void replace_tk2(romulus *r, tbc_block *loaded, const tbc_block *tk2)
{
    tbc_xor(loaded, tk2);
    tbc_xor_tk2(&r->context, 0, loaded->words);
    tbc_xor_tk2(&r->context, 1, loaded->words + 2);
    *loaded = *tk2;
}

/* Odd blocks enter the state and even blocks the tweak, so one call takes two. */
void romulus_absorb(romulus *r, const uint8_t *ad, size_t length, const uint8_t *nonce, tbc_block loaded,
                    bool is_first)
{
    size_t blocks = romulus_blocks(length), part = 0;
    tbc_block block;
    r->counter = 1;
    for (size_t index = 0; index < blocks; index++) {
        part = tbc_part(length, index * TBC_BLOCK_BYTES);
        romulus_load_padded(&block, ad + index * TBC_BLOCK_BYTES, part);
        if (index % 2 == 0) {
            tbc_xor(&r->state, &block);
        } else {
            if (index > 1 || !is_first)
                replace_tk2(r, &loaded, &block);
            select_domain(r, AD);
            tbc_encrypt(&r->context, &r->state);
        }
        r->counter = romulus_next(r->counter);
    }
    if (blocks > 1) {
        tbc_load(&block, nonce, TBC_BLOCK_BYTES);
        replace_tk2(r, &loaded, &block);
    }
    select_domain(r, part == TBC_BLOCK_BYTES ? LAST_AD_FULL : LAST_AD_SHORT);
    tbc_encrypt(&r->context, &r->state);
}

void romulus_select_block(romulus *r, size_t length, size_t offset)
{
    size_t left = length - offset;
    unsigned last = left == TBC_BLOCK_BYTES ? LAST_MESSAGE_FULL : LAST_MESSAGE_SHORT;
    select_domain(r, left > TBC_BLOCK_BYTES ? MESSAGE : last);
}

void romulus_forwards(romulus *r, uint8_t *output, const uint8_t *input, size_t length, size_t blocks,
                      bool decrypt)
{
    r->counter = 1;
    for (size_t offset = 0; blocks--; offset += TBC_BLOCK_BYTES) {
        size_t part = tbc_part(length, offset);
        tbc_block given, result = romulus_output(&r->state);
        romulus_load_padded(&given, input + offset, part);
        tbc_xor(&result, &given);
        tbc_store(output + offset, &result, part);
        if (decrypt && part < TBC_BLOCK_BYTES)
            romulus_load_padded(&result, output + offset, part);
        tbc_xor(&r->state, decrypt ? &result : &given);
        r->counter = romulus_next(r->counter);
        romulus_select_block(r, length, offset);
        tbc_encrypt(&r->context, &r->state);
    }
}
