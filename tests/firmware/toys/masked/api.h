#include "../plain/api.h"

#ifndef NUM_SHARES_KEY
#define NUM_SHARES_KEY 2
#endif
#define NUM_SHARES_M 1
#define NUM_SHARES_C 2
#define NUM_SHARES_AD 1
#define NUM_SHARES_NPUB 1
