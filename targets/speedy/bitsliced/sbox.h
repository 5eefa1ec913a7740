/* Both S-boxes on six wires, in place. Define the wire and its gates first. */
#include "speedy_inverse_sbox.h"

static inline void speedy_substitute(wire columns[6])
{
    wire x0 = columns[0], x1 = columns[1], x2 = columns[2], x3 = columns[3], x4 = columns[4], x5 = columns[5];
    wire y0, y1, y2, y3, y4, y5, t;
#include "sbox_gates.h"
    columns[0] = y0, columns[1] = y1, columns[2] = y2, columns[3] = y3, columns[4] = y4, columns[5] = y5;
}

static inline void speedy_unsubstitute(wire columns[6])
{
    wire inputs[6] = {columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]};
    SPEEDY_INVERSE_SBOX(columns, inputs);
}
