/* The S-box from x0..x5 to y0..y5 in 47 gates, for C, masked C and assembly: the includer defines the gates.
 * Outputs serve as temporaries, so one more register, t, is enough. x4 is overwritten. */
AND_NOT(y4, x0, x3)
AND(y0, x4, x5)
AND(y2, y4, x4)
AND_NOT(t, y0, x0)
OR(y0, y0, y4)
OR(y4, y4, t)
AND(y0, y0, x1)
AND(y3, x2, x4)
OR_NOT(t, y3, x5)
AND(t, t, x3)
OR(y0, y0, t) /* y0 = x1 (x0 ~x3 | x4 x5) | x3 (x2 x4 | ~x5) */

AND_NOT(y1, x5, x2)
OR(y3, y3, y1)
AND(y3, y3, x0)
OR(t, x4, x5)
OR_NOT(y1, y1, t)
AND(y1, y1, x3)
AND(y5, x1, x3)
AND(t, y5, x0)
OR(y2, y2, t)
AND_NOT(t, x2, x3)
OR(y5, y5, t)
AND_NOT(t, t, x4)
OR(y2, y2, t)
AND_NOT(y5, y5, x0)
OR(y3, y3, y5) /* y3 = x0 (x2 x4 | ~x2 x5) | ~x0 (x1 x3 | x2 ~x3) */

OR(t, x0, x1)
AND_NOT(t, t, x2)
AND_NOT(t, t, x4)
OR(y4, y4, t) /* y4 = x0 ~x3 | ~x0 x4 x5 | (x0 | x1) ~x2 ~x4 */

OR(t, x0, x2)
OR(t, t, x5)
OR_NOT(y2, y2, t) /* y2 = x0 ~x3 x4 | x0 x1 x3 | x2 ~x3 ~x4 | ~(x0 | x2 | x5) */

AND(y5, x2, x5)
AND(t, y5, x0)
OR(y1, y1, t)
AND_NOT(t, x1, x0)
AND_NOT(t, t, x3)
OR(y1, y1, t) /* y1 = x3 (~x2 x5 | ~(x4 | x5)) | x0 x2 x5 | ~x0 x1 ~x3 */

AND(t, x0, x1)
AND(t, t, x2)
OR(y5, y5, t)
AND_NOT(x4, x4, x2)
AND(t, x0, x3)
OR(t, t, x4)
AND_NOT(t, t, x1)
OR(y5, y5, t) /* y5 = x2 x5 | x0 x1 x2 | ~x1 (~x2 x4 | x0 x3) */
