// What the mode asks of an Ascon engine. A command may come with a step, and follows it.
input  wire                    clk_i,
input  wire                    rst_i,
output wire                    ready_o,
input  wire [31:0]             key_i,
input  wire                    key_step_i,
input  wire [1:0]              phase_i,
input  wire [1:0]              index_i,       // of the chunk within the nonce, block or tag
input  wire                    step_i,        // store data_i as the nonce, or add it to the rate
input  wire [`ASCON_CHUNK-1:0] data_i,
output wire [`ASCON_CHUNK-1:0] stream_o,      // that chunk of the rate or the tag
input  wire                    initialise_i,
input  wire                    permute_i,
input  wire                    separate_i,
input  wire                    finalise_i
