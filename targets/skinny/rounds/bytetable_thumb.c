/* Calls the assembly of bytetable_thumb.S, one round at a time if the trigger has to follow rounds. */
#include "byte_tables.h"
#include "leakbench_rounds.h"
#include "skinny.h"

void skinny_bytetable_forwards(skinny_state *state, const skinny_round_key *first, const skinny_round_key *end,
                               const uint8_t *sbox);
void skinny_bytetable_backwards(skinny_state *state, const skinny_round_key *end, const skinny_round_key *first,
                                const uint8_t *inverse_sbox);

#ifdef LEAKBENCH_ROUND_HOOKS
#define ROUNDS_PER_CALL(count) 1
#else
#define ROUNDS_PER_CALL(count) (count)
#endif

void skinny_encrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    unsigned step = ROUNDS_PER_CALL(count), done = 0;
    do {
        LEAKBENCH_ROUNDS_AHEAD(step);
        skinny_bytetable_forwards(state, keys + done, keys + done + step, skinny_sbox);
    } while ((done += step) != count);
}

void skinny_decrypt_rounds(skinny_state *state, const skinny_round_key *keys, unsigned count)
{
    unsigned step = ROUNDS_PER_CALL(count);
    do {
        LEAKBENCH_ROUNDS_AHEAD(step);
        skinny_bytetable_backwards(state, keys + count, keys + count - step, skinny_inverse_sbox);
    } while ((count -= step) != 0);
}
