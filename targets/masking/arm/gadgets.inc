/* First-order gadgets for ARMv6-M and ARMv7-M. Include thumb.inc first.
 *
 * The rule: code works on one share at a time, and a wipe stands between one share and the other. Only
 * cross_terms sees both. The comments that start with "leak" name what an instruction is there to stop. */
#if LEAKBENCH_SHARES != 2
#error "masked has two shares: leave out --shares, or use masked-c for three"
#endif

/* public is any low register that holds no share, such as a pointer. */
.macro wipe public
    subs    tmp, \public, \public   @ leak: both operand ports, the result bus and tmp still hold a share
.endm

.macro wipe_shifter public
    lsls    tmp, \public, #1        @ leak: the shifter still holds a share
.endm

/* The top of the stack is always public. */
.macro wipe_load_bus register
    ldr     \register, [sp]         @ leak: the load bus and this register still hold a share
.endm

/* x ^= (a & other_b) ^ (other_a & b). With a | b added to each share, this completes x ^= a | b on shares.
 *
 * x, a and b are one share of three words whose masks are independent. No fresh randomness is needed, since
 * the mask of x hides both products. The two products together would reveal a and b, as would a sum before
 * and after both, so the sum moves to tmp and back: each register, port and bus alternates between a sum and
 * something that the sum does not cancel. On ARMv6-M only other_a and other_b may be high registers. */
.macro cross_terms x, a, b, other_a, other_b, public
    wipe    \public
    .if THUMB2
    and     tmp, \other_b, \a
    .else
    mov     tmp, \other_b
    ands    tmp, \a
    .endif
    eors    tmp, tmp, \x
    cmp     \public, \public        @ leak: other_a would follow a & other_b on port A
    .if THUMB2
    and     \x, \other_a, \b
    .else
    mov     \x, \other_a
    ands    \x, \b
    .endif
    eors    \x, \x, tmp
    wipe    \public
.endm
