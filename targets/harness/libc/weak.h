/* A target's own definition of a library function wins over ours. */
#define WEAK __attribute__((weak))
