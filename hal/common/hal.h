/* What the harness needs from a board. */
#ifndef HAL_H
#define HAL_H

#include <stdint.h>

#define HAL_CYCLES_UNKNOWN UINT32_MAX

/* How hal_counter_stop() counts. The values travel in the protocol's identity reply. */
typedef enum {
    HAL_COUNTER_NONE,
    HAL_COUNTER_SYSTICK,
    HAL_COUNTER_MACHINE_TIMER,
    HAL_COUNTER_PERF_EVENT,
    HAL_COUNTER_PMCCNTR,
    HAL_COUNTER_NANOSECONDS,
    HAL_COUNTER_TIME_STAMP
} hal_counter;

typedef struct {
    uint8_t counter;        /* a hal_counter */
    uint8_t external_clock; /* 1 if the core runs from the scope's clock */
} hal_features;

/* The RAM left for operations. Buffers and heap grow up from its start; the stack grows down from its end. */
extern uint8_t hal_arena_start[], hal_arena_end[];

/* Sets up the clock, the serial line, the trigger pin (low) and the counter. */
hal_features hal_init(void);

uint8_t hal_read_byte(void);
void hal_write_byte(uint8_t byte);

void hal_trigger_high(void);
void hal_trigger_low(void);

void hal_counter_start(void);
/* Returns the count since hal_counter_start(), or HAL_CYCLES_UNKNOWN if there is none or it overflowed. */
uint32_t hal_counter_stop(void);

/* Returns 0, or -1 if the board's flash cannot have that many wait states. */
int hal_set_wait_states(uint32_t count);

#endif
