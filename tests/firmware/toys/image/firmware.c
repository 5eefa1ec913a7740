/* Someone else's firmware, with its own start-up code and calling conventions. */
#include <stdint.h>

extern uint32_t data_image[], data_start[], data_end[];

volatile uint8_t whitening = 0x3C; /* right only after the start-up code has copied it */

void expand(uint8_t *schedule, const uint8_t *key)
{
    for (int i = 0; i < 16; i++)
        schedule[i] = key[i] ^ whitening;
}

void encrypt_block(const uint8_t *schedule, uint8_t *block)
{
    for (int i = 0; i < 16; i++)
        block[i] += schedule[i];
}

void decrypt_block(const uint8_t *schedule, uint8_t *block)
{
    for (int i = 0; i < 16; i++)
        block[i] -= schedule[i];
}

int stream(uint8_t *output, uint64_t length, const uint8_t *input, const uint8_t *key, int offset)
{
    *(volatile uint32_t *)0x48000018 = 1; /* its own trigger */
    for (uint32_t i = 0; i < length; i++)
        output[i] = (uint8_t)(input[i] + key[i & 15] + offset);
    return 0;
}

void reset(void)
{
    while (!(*(volatile uint32_t *)0x40021000 & 1u << 17)) { /* waits for a clock */
    }
    for (uint32_t *from = data_image, *to = data_start; to < data_end;)
        *(volatile uint32_t *)to++ = *from++;
    for (;;) {
    }
}

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {(void (*)(void))0x20001000, reset};
