/* In a file of its own, so that no compiler folds the zeros into the code that reads them. */
#include "operation.h"

const uint8_t harness_identity[HARNESS_IDENTITY_BYTES] = {0};
