// What the mode asks of a NORX engine. Commands come alone, except that permute_i may come with a step.
input  wire        clk_i,
input  wire        rst_i,
output wire        ready_o,
input  wire [31:0] key_i,
input  wire        key_step_i,
input  wire [1:0]  phase_i,
input  wire [3:0]  index_i,       // of the word within the nonce, block or tag
input  wire        step_i,        // store data_i as the nonce, or add it to the rate
input  wire [31:0] data_i,
output wire [31:0] stream_o,      // that word of the rate or the tag
input  wire        initialise_i,  // fill the state around the nonce
input  wire        add_key_i,
input  wire        permute_i,     // after adding domain_i to the last word
input  wire [3:0]  domain_i
