/* Pincer verification (Minematsu, Inoue, Moriwaki, Shigeri and Kubo, SAC 2021). One worker decrypts from the
 * start and one from the tag. Every step permutes the state, so they meet exactly if the tag is right.
 *
 * The workers share nothing that is written. On a core of its own, each would run one of the two functions
 * named pincer_*_half; the simulator finds them by name to derive the time on two cores. */
#include "constant_time.h"
#include "romulus.h"

#ifdef PINCER_THREADS
#include <pthread.h>

/* Below this many blocks, starting a thread takes longer than it saves. */
#ifndef PINCER_THREAD_BLOCKS
#define PINCER_THREAD_BLOCKS 512
#endif
#define OWN_CACHE_LINES __attribute__((aligned(128)))
#else
#define OWN_CACHE_LINES
#endif

#if __has_attribute(noipa)
#define LANDMARK __attribute__((noipa))
#else
#define LANDMARK __attribute__((noinline))
#endif

typedef struct {
    uint8_t *message;
    const uint8_t *ciphertext, *ad, *nonce;
    size_t length, ad_length, split;
    tbc_block nonce_block;
    romulus front OWN_CACHE_LINES, back OWN_CACHE_LINES;
} pincer;

static uint64_t previous(uint64_t counter)
{
    return (counter ^ (counter & 1 ? 1ull << ROMULUS_COUNTER_BITS | ROMULUS_COUNTER_FEEDBACK : 0)) >> 1;
}

/* Inverts romulus_output. */
static uint32_t state_of_output(uint32_t y)
{
    return (y << 1 & ROMULUS_EACH_BYTE(0xfe)) | ((y >> 7 ^ y >> 6) & ROMULUS_EACH_BYTE(0x01));
}

/* Returns the state x, given x XOR its output. */
static uint32_t state_of_sum(uint32_t z)
{
    uint32_t x = (z << 1 & ROMULUS_EACH_BYTE(0xfe)) | (z >> 7 & ROMULUS_EACH_BYTE(0x01));
    x ^= x << 1 & ROMULUS_EACH_BYTE(0xfe);
    x ^= x << 2 & ROMULUS_EACH_BYTE(0xfc);
    return x ^ (x << 4 & ROMULUS_EACH_BYTE(0xf0));
}

LANDMARK void *pincer_backward_half(void *argument)
{
    pincer *p = argument;
    romulus *r = &p->back;
    size_t blocks = romulus_blocks(p->length);
    tbc_load(&r->state, p->ciphertext + p->length, TBC_BLOCK_BYTES);
    for (unsigned i = 0; i < 4; i++)
        r->state.words[i] = state_of_output(r->state.words[i]);
    r->counter = 1;
    for (size_t i = 0; i < blocks; i++)
        r->counter = romulus_next(r->counter);

    while (blocks-- > p->split) {
        size_t offset = blocks * TBC_BLOCK_BYTES, part = tbc_part(p->length, offset);
        romulus_select_block(r, p->length, offset);
        tbc_decrypt(&r->context, &r->state);
        /* Now the state has the message in it, and the ciphertext has the message and the state's output. */
        tbc_block block;
        tbc_load(&block, p->ciphertext + offset, part);
        for (unsigned i = 0; i < 4; i++)
            block.words[i] = r->state.words[i] ^ state_of_sum(r->state.words[i] ^ block.words[i]);
        tbc_store(p->message + offset, &block, part);
        if (part < TBC_BLOCK_BYTES)
            romulus_load_padded(&block, p->message + offset, part);
        tbc_xor(&r->state, &block);
        r->counter = previous(r->counter);
    }
    return NULL;
}

LANDMARK void pincer_forward_half(pincer *p)
{
    romulus_absorb(&p->front, p->ad, p->ad_length, p->nonce, p->nonce_block, false);
    romulus_forwards(&p->front, p->message, p->ciphertext, p->length, p->split, true);
}

LANDMARK uint32_t pincer_meet(const pincer *p)
{
    return ct_difference(p->front.state.bytes, p->back.state.bytes, TBC_BLOCK_BYTES);
}

static void run_halves(pincer *p)
{
#ifdef PINCER_THREADS
    pthread_t thread;
    if (romulus_blocks(p->length) >= PINCER_THREAD_BLOCKS && !pthread_create(&thread, NULL, pincer_backward_half, p)) {
        pincer_forward_half(p);
        pthread_join(thread, NULL);
        return;
    }
#endif
    pincer_backward_half(p);
    pincer_forward_half(p);
}

uint32_t romulus_pincer_decrypt(uint8_t *message, const uint8_t *ciphertext, size_t length, const uint8_t *ad,
                                size_t ad_length, const uint8_t *nonce, const uint8_t *key, size_t split)
{
    pincer p;
    p.message = message;
    p.ciphertext = ciphertext;
    p.ad = ad;
    p.nonce = nonce;
    p.length = length;
    p.ad_length = ad_length;
    p.split = split;
    tbc_load(&p.nonce_block, nonce, TBC_BLOCK_BYTES);
    romulus_start(&p.front, key, &p.nonce_block);
    p.back = p.front;
    run_halves(&p);
    return pincer_meet(&p);
}
