// What the mode asks of a Ketje engine. Data is little-endian, and the rounds follow the step that starts them.
input  wire                clk_i,
input  wire                rst_i,
output wire                ready_o,
input  wire [`LWC_CCW-1:0] key_i,
input  wire                key_step_i,
input  wire                nonce_i,    // the step gives a word of the nonce, not of a block
input  wire [2:0]          index_i,    // of that word
input  wire                step_i,
input  wire [`LWC_CCW-1:0] data_i,
output wire [`LWC_CCW-1:0] stream_o,
input  wire                start_i,
input  wire [3:0]          trailer_i,  // for the byte after the block
input  wire [3:0]          rounds_i    // less one
