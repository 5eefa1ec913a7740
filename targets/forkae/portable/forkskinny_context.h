#include "skinny_tweakey.h"

/* The tweakey as round 0 uses it. */
typedef skinny_tweakey forkskinny_context;
