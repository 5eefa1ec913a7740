/* A heap that grows towards the stack. A freed block is reused once every block after it is free too. */
#include <stdlib.h>
#include <string.h>

#include "operation.h"
#include "weak.h"

#define ALIGNMENT 8
#define STACK_MARGIN_BYTES 64

/* The size stands before a block for free(), and after it so that the top block can be found. */
typedef struct {
    size_t bytes, in_use;
} tag;

/* Few ciphers check for NULL. The simulator knows this name, and reports that the input is too long. */
__attribute__((noinline, noreturn)) void harness_out_of_memory(void)
{
    __builtin_trap();
}

WEAK void *malloc(size_t bytes)
{
    size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)harness.heap_top;
    size_t rounded = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (bytes > room || rounded + 2 * sizeof(tag) + STACK_MARGIN_BYTES > room)
        harness_out_of_memory();
    tag *before = (tag *)harness.heap_top, *after = (tag *)(harness.heap_top + sizeof(tag) + rounded);
    *before = *after = (tag){rounded, 1};
    harness.heap_top = (uint8_t *)(after + 1);
    if (harness.heap_top > harness.heap_peak)
        harness.heap_peak = harness.heap_top;
    return before + 1;
}

WEAK void free(void *pointer)
{
    if (!pointer)
        return;
    ((tag *)((uint8_t *)pointer + ((tag *)pointer)[-1].bytes))->in_use = 0;
    while (harness.heap_top > harness.heap_start && !((tag *)harness.heap_top)[-1].in_use)
        harness.heap_top -= ((tag *)harness.heap_top)[-1].bytes + 2 * sizeof(tag);
}

WEAK void *calloc(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        harness_out_of_memory();
    return memset(malloc(bytes), 0, bytes);
}

WEAK void *realloc(void *pointer, size_t bytes)
{
    void *block = malloc(bytes);
    if (pointer) {
        size_t old_bytes = ((tag *)pointer)[-1].bytes;
        memcpy(block, pointer, old_bytes < bytes ? old_bytes : bytes);
        free(pointer);
    }
    return block;
}
