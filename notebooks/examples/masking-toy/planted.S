@ void planted(const mask_key_uint32_t *key, uint32_t *scratch, uint32_t nonce); ARMv6-M, clobbers r2 and r3.
@ Copies both shares of one key word. No instruction ever holds the word itself, and yet it leaks.
    .syntax unified
    .thumb
    .global planted
    .type   planted, %function
planted:
    ldr     r3, [r0, #0]
    str     r3, [r1, #0]
#ifdef FIXED
    ldr     r3, [r0, #8]    @ leak: share 1 would replace share 0 in r3 and on the load bus
    str     r3, [r1, #8]    @ leak: likewise on port B and the store bus
#endif
    ldr     r3, [r0, #4]
    str     r3, [r1, #4]
    bx      lr
    .size   planted, . - planted
