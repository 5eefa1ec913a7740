#ifndef FORKSKINNY_CONTEXT_H
#define FORKSKINNY_CONTEXT_H

#if FORKSKINNY_BLOCK_BITS != 128
#error "fixsliced serves the instances with 128-bit blocks"
#endif

typedef struct {
    uint32_t keys[2 * FORKSKINNY_ROUNDS]; /* laid out as fixslice.h says */
} forkskinny_context;

#endif
