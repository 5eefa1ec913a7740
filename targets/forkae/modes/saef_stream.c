/* A block's flags say whether it is the last, and the last AD block's whether a message follows. So input
 * is held back until later input, or the end, settles that. */
#include "forkae_params.h"

#ifdef FORKAE_SAEF
#include "saef_stream.h"

void saef_stream_init(saef_stream *stream, const uint8_t *key, const uint8_t *nonce)
{
    stream->ad_held = stream->data_held = 0;
    stream->data_begun = false;
    forkae_start(&stream->state, key, nonce, FORKAE_MESSAGE, FORKAE_INNER);
}

static void absorb_held_ad(saef_stream *stream, forkae_phase phase, forkae_place place)
{
    forkskinny_block block;
    block_load(&block, stream->ad, stream->ad_held);
    forkae_absorb(&stream->state, &block, phase, place);
    stream->ad_held = 0;
}

/* Does nothing the second time, when a message follows and no AD is held. */
static void end_ad(saef_stream *stream, bool message_follows)
{
    if (stream->ad_held || !message_follows)
        absorb_held_ad(stream, message_follows ? FORKAE_AD : FORKAE_AD_WITHOUT_MESSAGE,
                       forkae_place_of(stream->ad_held));
}

int saef_stream_ad(saef_stream *stream, const uint8_t *ad, size_t length)
{
    if (stream->data_begun)
        return -1;
    for (size_t i = 0; i < length; i++) {
        if (stream->ad_held == BLOCK_BYTES)
            absorb_held_ad(stream, FORKAE_AD, FORKAE_INNER);
        stream->ad[stream->ad_held++] = ad[i];
    }
    return 0;
}

/* Once more than capacity bytes wait, the oldest block cannot be the last. */
static size_t update(saef_stream *stream, uint8_t *output, const uint8_t *input, size_t length, size_t capacity,
                     void (*run)(forkae_state *, forkskinny_block *, forkae_place))
{
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        if (stream->data_held == capacity) {
            forkskinny_block block;
            end_ad(stream, true);
            block_load(&block, stream->data, BLOCK_BYTES);
            run(&stream->state, &block, FORKAE_INNER);
            block_store(output + written, &block, BLOCK_BYTES);
            written += BLOCK_BYTES;
            stream->data_held -= BLOCK_BYTES;
            for (size_t kept = 0; kept < stream->data_held; kept++)
                stream->data[kept] = stream->data[BLOCK_BYTES + kept];
        }
        stream->data[stream->data_held++] = input[i];
        stream->data_begun = true;
    }
    return written;
}

size_t saef_stream_encrypt_update(saef_stream *stream, uint8_t *output, const uint8_t *message, size_t length)
{
    return update(stream, output, message, length, BLOCK_BYTES, forkae_seal);
}

size_t saef_stream_decrypt_update(saef_stream *stream, uint8_t *output, const uint8_t *input, size_t length)
{
    return update(stream, output, input, length, 2 * BLOCK_BYTES, forkae_open);
}

static void wipe(saef_stream *stream)
{
    volatile uint8_t *bytes = (volatile uint8_t *)stream;
    for (size_t i = 0; i < sizeof *stream; i++)
        bytes[i] = 0;
}

size_t saef_stream_encrypt_final(saef_stream *stream, uint8_t *output)
{
    size_t length = stream->data_held;
    end_ad(stream, length > 0);
    forkae_seal_last(&stream->state, output, stream->data, length);
    wipe(stream);
    return length + BLOCK_BYTES;
}

int saef_stream_decrypt_final(saef_stream *stream, uint8_t *output, size_t *length)
{
    int status = -1;
    *length = 0;
    if (stream->data_held >= BLOCK_BYTES) {
        *length = stream->data_held - BLOCK_BYTES;
        end_ad(stream, *length > 0);
        status = ct_release(output, *length, forkae_open_last(&stream->state, output, stream->data, *length));
    }
    wipe(stream);
    return status;
}
#endif
