// What CLOC and SILC ask of a block cipher. Each shift takes a chunk of the last result and gives a chunk
// of the next block. With end_i the block is complete: it is enciphered if call_i, and else merely held.
input  wire                       clk_i,
input  wire                       rst_i,
output wire                       ready_o,
input  wire [`LWC_CCW-1:0]        key_i,
input  wire                       key_step_i,
input  wire                       shift_i,
input  wire                       end_i,
input  wire                       call_i,
input  wire [`FEEDBACK_CHUNK-1:0] chunk_i,
output wire [`FEEDBACK_CHUNK-1:0] chunk_o
