/* One encryption or decryption, the same on every bench.
 *
 * Call order: harness_set_up() once per set of lengths; then, per operation, fill the input buffers,
 * harness_reset(), harness_share(), harness_execute(), harness_combine().
 * captures/firmware/harness.py mirrors these structures. */
#ifndef HARNESS_OPERATION_H
#define HARNESS_OPERATION_H

#include <stddef.h>
#include <stdint.h>

#define HARNESS_IDENTITY_BYTES 16

enum {
    HARNESS_KEY,
    HARNESS_NONCE,
    HARNESS_AD,
    HARNESS_DATA, /* the message, or the ciphertext with its tag */
    HARNESS_OUTPUT,
    HARNESS_MASKS,
    HARNESS_SHARED_KEY,
    HARNESS_SHARED_NONCE,
    HARNESS_SHARED_AD,
    HARNESS_SHARED_DATA,
    HARNESS_SHARED_OUTPUT,
    HARNESS_BUFFERS
};

/* The values travel in the protocol's acknowledgement. */
typedef enum {
    HARNESS_OK = 0,
    HARNESS_NOT_SET_UP = 0x10,
    HARNESS_TOO_LONG,
    HARNESS_UNSUPPORTED,
    HARNESS_OUT_OF_RANGE,
    HARNESS_MEMORY_DAMAGED
} harness_status;

typedef struct {
    uint8_t *start;
    size_t bytes;
} harness_buffer;

typedef struct {
    unsigned long long output_bytes; /* as the cipher reported it */
    /* randombytes() advances next_mask even past masks_end, so that the host learns how many it needs. */
    uint8_t *next_mask, *masks_end;
    uint8_t *heap_start, *heap_top, *heap_peak;
    uint32_t decrypt;
    int32_t result; /* what the cipher returned */
    uint32_t cycles;
    uint32_t rounds;
    harness_buffer buffers[HARNESS_BUFFERS];
} harness_operation;

extern harness_operation harness;

/* The builder writes the start of the image's hash here after linking. */
extern const uint8_t harness_identity[HARNESS_IDENTITY_BYTES];

/* Lays out the buffers. A ciphertext must be at least as long as the tag. */
harness_status harness_set_up(uint32_t decrypt, size_t ad_bytes, size_t data_bytes, size_t mask_bytes);

/* Clears the outputs and rewinds the masks, the heap and the round count. */
void harness_reset(void);

/* These two handle unmasked data, so they lie outside the trigger. They do nothing for a plain cipher. */
void harness_share(void);
void harness_combine(void);

/* Runs the cipher inside the trigger and the cycle counter. */
void harness_execute(void);

/* Tells whether the bytes after each buffer, the last of which border on the stack, are untouched. */
harness_status harness_check_guards(void);

#endif
