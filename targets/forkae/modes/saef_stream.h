/* SAEF on input of any length, piece by piece, in constant memory.
 *
 * Call saef_stream_init; then saef_stream_ad any number of times; then either the encrypt or the decrypt
 * update any number of times; then the matching final. The outputs, joined, equal the one-shot result.
 * Input and output must not overlap. Time depends only on the lengths.
 *
 * saef_stream_decrypt_update RELEASES PLAINTEXT BEFORE THE TAG IS CHECKED. Act on none of it until
 * saef_stream_decrypt_final has returned 0. Only crypto_aead_decrypt can withhold it. */
#ifndef SAEF_STREAM_H
#define SAEF_STREAM_H

#include <stdbool.h>

#include "mode.h"

/* The members are private. */
typedef struct {
    uint8_t ad[FORKSKINNY_BLOCK_BYTES], data[2 * FORKSKINNY_BLOCK_BYTES];
    size_t ad_held, data_held;
    bool data_begun;
    forkae_state state;
} saef_stream;

void saef_stream_init(saef_stream *stream, const uint8_t *key, const uint8_t *nonce);

/* Returns 0, or -1 without taking the AD if message or ciphertext has already been given. */
int saef_stream_ad(saef_stream *stream, const uint8_t *ad, size_t length);

/* Both return how many bytes they wrote: whole blocks, and at most length + 15. */
size_t saef_stream_encrypt_update(saef_stream *stream, uint8_t *output, const uint8_t *message, size_t length);
size_t saef_stream_decrypt_update(saef_stream *stream, uint8_t *output, const uint8_t *input, size_t length);

/* Returns how many bytes it wrote, from 16 to 32, and wipes the stream. */
size_t saef_stream_encrypt_final(saef_stream *stream, uint8_t *output);

/* Writes the last *length bytes of the message, at most 16, and wipes the stream. Returns 0 if the whole
 * message is authentic; otherwise these last bytes are zeros and it returns -1. */
int saef_stream_decrypt_final(saef_stream *stream, uint8_t *output, size_t *length);

#endif
