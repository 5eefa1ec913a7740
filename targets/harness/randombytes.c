/* Arm boards use randombytes_thumb.S instead. */
#include "randombytes.h"

#include <string.h>

#include "operation.h"

void randombytes(unsigned char *buffer, unsigned long long length)
{
    const uint8_t *masks = harness.next_mask;
    harness.next_mask += length;
    if (harness.next_mask <= harness.masks_end)
        memcpy(buffer, masks, (size_t)length);
    else
        memset(buffer, 0, (size_t)length);
}
