// What the mode asks of every ForkSkinny engine. Shares lie side by side, the first in the top bits.
//
// Blocks move a word at a time, first word first: when ready_o is high, shift_i takes word_o and
// gives word_i. Shift a block in (shifting again reads it back), pulse start_i, and shift the results
// out. Everything but word_i and shift_i stays steady from start_i until the last result has left.
//
//   inverse_i both_i   results
//       0       0      C1
//       0       1      C0, then C1      (RPAEF: C1, then C0)
//       1       1      the input block, from the first of those; then the second
//       1       0      the input block  (RPAEF only)
input  wire                                           clk_i,
input  wire                                           rst_i,
input  wire [`LWC_PDI_SHARES*`FORKSKINNY_TWEAKEY-1:0] tweakey_i,
input  wire                                           start_i,
input  wire                                           inverse_i,
input  wire                                           both_i,
`ifdef LWC_SHARES
input  wire [`LWC_RW-1:0]                             random_i,
input  wire                                           random_valid_i,
output wire                                           random_ready_o,
`endif
output wire                                           ready_o,
input  wire                                           shift_i,
input  wire [`LWC_PDI_SHARES*`LWC_CCW-1:0]            word_i,
output wire [`LWC_PDI_SHARES*`LWC_CCW-1:0]            word_o
