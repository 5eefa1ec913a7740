/* This machine as a board: a large arena, the finest counter there is, and no trigger. */
#include <time.h>

#include "hal.h"

__asm__(".pushsection .bss.arena, \"aw\", %nobits\n"
        ".balign 4096\n"
        ".global hal_arena_start, hal_arena_end\n"
        "hal_arena_start: .skip 0x10000000\n"
        "hal_arena_end:\n"
        ".popsection");

static uint64_t started;

/* The fences keep the copying of inputs, and the cipher's own last stores, on their side of the reading. */
#if defined(__x86_64__)
#define COUNTER HAL_COUNTER_TIME_STAMP
static inline uint64_t now(void)
{
    uint32_t low, high;
    __asm__ volatile("mfence; lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}
#else
#define COUNTER HAL_COUNTER_NANOSECONDS
static inline uint64_t now(void)
{
    struct timespec time;
    __sync_synchronize();
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}
#endif

hal_features hal_init(void)
{
    return (hal_features){COUNTER, 0};
}

void hal_trigger_high(void) {}
void hal_trigger_low(void) {}

void hal_counter_start(void)
{
    started = now();
}

uint32_t hal_counter_stop(void)
{
    uint64_t elapsed = now() - started;
    return elapsed < HAL_CYCLES_UNKNOWN ? (uint32_t)elapsed : HAL_CYCLES_UNKNOWN;
}
