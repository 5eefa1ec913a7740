#ifndef LEAKBENCH_INTTYPES_H
#define LEAKBENCH_INTTYPES_H

#include <stdint.h>

/* printf() prints nothing here, so these only have to exist. */
#define PRIu8 "u"
#define PRIx8 "x"
#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"
#define PRIX64 "llX"

#endif
