#ifndef LEAKBENCH_SYS_TYPES_H
#define LEAKBENCH_SYS_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef ptrdiff_t ssize_t;

#endif
