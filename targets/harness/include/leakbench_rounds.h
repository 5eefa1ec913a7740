/* Lets `--rounds FIRST:STOP` put the trigger around some rounds only. */
#ifndef LEAKBENCH_ROUNDS_H
#define LEAKBENCH_ROUNDS_H

/* Call LEAKBENCH_ROUNDS_AHEAD(n) just before n more rounds run. Without --rounds it costs nothing. */
#ifdef LEAKBENCH_ROUND_HOOKS
void harness_rounds_ahead(unsigned count);
#define LEAKBENCH_ROUNDS_AHEAD(count) harness_rounds_ahead(count)
#else
#define LEAKBENCH_ROUNDS_AHEAD(count) ((void)0)
#endif

#endif
