/* The few Linux calls that the program makes, and what its files offer each other. */
#ifndef HAL_LINUX_H
#define HAL_LINUX_H

#include "hal.h"

enum {
    LINUX_READ = 3,
    LINUX_WRITE = 4,
    LINUX_OPEN = 5,
    LINUX_IOCTL = 54,
    LINUX_MMAP2 = 192,
    LINUX_SCHED_SETAFFINITY = 241,
    LINUX_EXIT_GROUP = 248,
    LINUX_CLOCK_GETTIME = 263,
    LINUX_GETCPU = 345,
    LINUX_PERF_EVENT_OPEN = 364
};
enum { OPEN_WRITE = 01, OPEN_READ_WRITE = 02, OPEN_NO_TERMINAL = 0400, OPEN_SYNC = 04010000 };
#define LINUX_INTERRUPTED (-4)

/* Returns the result, or minus the error number. */
long linux_call(long number, long a, long b, long c, long d, long e, long f);
#define LINUX_CALL3(number, a, b, c) linux_call(number, (long)(a), (long)(b), (long)(c), 0, 0, 0)

/* Prints both texts to standard error, and exits with status 2. */
_Noreturn void program_fail(const char *problem, const char *subject);
int program_open(const char *path, long flags);

void serial_open(const char *device);
void trigger_open_file(const char *path);
void trigger_open_pin(const char *pin, const char *memory_device);
hal_counter counter_open(void);

#endif
