#include <string.h>

#include "hal.h"
#include "interface.h"

#define ALIGNMENT (2 * sizeof(void *))
#define GUARD_BYTES 16
#define GUARD_VALUE 0xA5
#define HARNESS_STACK_BYTES 192

harness_operation harness;

_Static_assert(offsetof(harness_operation, next_mask) == 8, "randombytes_thumb.S relies on this offset");

/* SUPERCOP gives a plaintext as much room as its ciphertext, and much published code writes there. */
static size_t room_of(const harness_buffer *buffer)
{
    return buffer->bytes + (HARNESS_DECRYPTING && buffer == &harness.buffers[HARNESS_OUTPUT] ? HARNESS_TAG_BYTES : 0);
}

harness_status harness_set_up(uint32_t decrypt, size_t ad_bytes, size_t data_bytes, size_t mask_bytes)
{
    const size_t room = (size_t)(hal_arena_end - hal_arena_start) - HARNESS_STACK_BYTES;
    memset(&harness, 0, sizeof harness);
    harness.decrypt = decrypt;
    if (decrypt > 1 || decrypt != HARNESS_DECRYPTING || (decrypt && data_bytes + 1 < HARNESS_TAG_BYTES + 1))
        return HARNESS_UNSUPPORTED;
    if (ad_bytes > room || data_bytes > room || mask_bytes > room)
        return HARNESS_TOO_LONG;

    BYTES(KEY) = HARNESS_KEY_BYTES;
    BYTES(NONCE) = HARNESS_NONCE_BYTES;
    BYTES(AD) = ad_bytes;
    BYTES(DATA) = data_bytes;
    BYTES(OUTPUT) = decrypt ? data_bytes - HARNESS_TAG_BYTES : data_bytes + HARNESS_TAG_BYTES;
    BYTES(MASKS) = mask_bytes;
    harness_size_shares();

    size_t used = GUARD_BYTES;
    for (harness_buffer *buffer = harness.buffers; buffer < harness.buffers + HARNESS_BUFFERS; buffer++) {
        if (buffer > harness.buffers + HARNESS_MASKS && !buffer->bytes)
            break;
        buffer->start = hal_arena_start + used;
        used = (used + room_of(buffer) + GUARD_BYTES + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
        if (used > room)
            return HARNESS_TOO_LONG;
        memset(buffer->start, 0, buffer->bytes);
        memset(buffer->start + room_of(buffer), GUARD_VALUE, GUARD_BYTES);
    }
    harness.masks_end = START(MASKS) + mask_bytes;
    harness.heap_start = hal_arena_start + used;
    harness_reset();
    return HARNESS_OK;
}

void harness_reset(void)
{
    memset(START(OUTPUT), 0, BYTES(OUTPUT));
    if (BYTES(SHARED_OUTPUT))
        memset(START(SHARED_OUTPUT), 0, BYTES(SHARED_OUTPUT));
    harness.next_mask = START(MASKS);
    harness.heap_top = harness.heap_peak = harness.heap_start;
    harness.output_bytes = 0;
    harness.rounds = 0;
}

#ifdef LEAKBENCH_ROUND_HOOKS
/* A group of rounds that straddles either end of the range is kept whole. */
void harness_rounds_ahead(unsigned count)
{
    uint32_t done = harness.rounds;
    harness.rounds = done + count;
    if (done >= HARNESS_STOP_ROUND)
        hal_trigger_low();
    else if (done + count > HARNESS_FIRST_ROUND)
        hal_trigger_high();
}
#endif

void harness_execute(void)
{
    hal_counter_start();
#ifndef LEAKBENCH_ROUND_HOOKS
    hal_trigger_high();
#endif
    harness.result = harness_call_cipher();
    hal_trigger_low();
    harness.cycles = hal_counter_stop();
}

harness_status harness_check_guards(void)
{
    for (const harness_buffer *buffer = harness.buffers; buffer < harness.buffers + HARNESS_BUFFERS; buffer++)
        for (size_t i = 0; buffer->start && i < GUARD_BYTES; i++)
            if (buffer->start[room_of(buffer) + i] != GUARD_VALUE)
                return HARNESS_MEMORY_DAMAGED;
    return HARNESS_OK;
}
