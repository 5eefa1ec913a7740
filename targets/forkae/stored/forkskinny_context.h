#include "skinny_schedule.h"

typedef skinny_schedule forkskinny_context;
