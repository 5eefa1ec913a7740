/* A stored tweakey schedule: one skinny_round_key per round. */
#ifndef SKINNY_SCHEDULE_H
#define SKINNY_SCHEDULE_H

#include "skinny_tweakey.h"

typedef struct {
    skinny_round_key keys[SKINNY_ROUNDS];
} skinny_schedule;

/* Expands a tweakey, which it overwrites. Constant time. */
void skinny_schedule_expand(skinny_schedule *schedule, skinny_tweakey *tweakey);

/* Applies a difference in the whole tweakey, which it overwrites. Constant time. */
void skinny_schedule_xor(skinny_schedule *schedule, skinny_tweakey *difference);

/* Apply a difference in the first (0) or second (1) half of one array. Constant time. */
void skinny_schedule_xor_tk1(skinny_schedule *schedule, unsigned half, const uint32_t rows[2]);
void skinny_schedule_xor_tk2(skinny_schedule *schedule, unsigned half, const uint32_t rows[2]);

/* Applies a difference in one cell of TK2 (array 1) or TK3 (array 2). Array and cell are public. */
void skinny_schedule_xor_cell(skinny_schedule *schedule, unsigned array, unsigned cell, uint32_t difference);

#endif
