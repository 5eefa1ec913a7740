#include "../include/api.h"
#include "share_counts.h"
