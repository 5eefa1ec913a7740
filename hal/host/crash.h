#ifndef HAL_CRASH_H
#define HAL_CRASH_H

#include <signal.h>

/* Set this to 1 whenever an operation starts, and to -1 while waiting for work. */
extern volatile sig_atomic_t crash_progress;

/* From now on a crash, or an operation that takes over `seconds` of processor time, ends the process with a
 * last line on standard error: "leakbench-crash SIGNAL PC ADDRESS", in hexadecimal. */
void crash_watch(int seconds);

#endif
