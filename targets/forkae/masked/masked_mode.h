/* What PAEF and SAEF each do to one padded block. aead.c does the rest. */
#ifndef MASKED_MODE_H
#define MASKED_MODE_H

#include <stdbool.h>

#include "masked_forkskinny.h"

typedef struct {
    masked_forkskinny cipher;
    masked_block chain; /* starts as zero and ends as the tag */
    const masked_word *nonce;
    size_t calls; /* made so far */
    bool has_message;
} masked_operation;

typedef struct {
    size_t index; /* from 1, in the AD and again in the message */
    size_t bytes;
    bool is_last;
} block_place;

/* Each may overwrite block; the last two leave their result in it. */
void masked_mode_absorb(masked_operation *operation, masked_word *block, const block_place *place);
void masked_mode_encrypt(masked_operation *operation, masked_word *block, const block_place *place);
void masked_mode_decrypt(masked_operation *operation, masked_word *block, const block_place *place);

#endif
