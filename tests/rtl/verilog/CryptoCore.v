// A toy hash for the shell's tests. Its one word is the sum of the valid words, plus size and pad location.
`include "lwc_config.vh"

module CryptoCore (
  `include "lwc_core_ports.vh"
);
  reg [31:0] sum_q;
  reg        done_q;
  wire [31:0] keep = ~(32'hffffffff >> 8 * bdi_size);
  assign {key_ready, bdi_ready, msg_auth, msg_auth_valid} = {1'b1, hash_in && !done_q, 2'b00};
  assign {bdo, bdo_valid, bdo_type, bdo_valid_bytes, end_of_block} = {sum_q, done_q, `LWC_HASH_VALUE, 4'hf, 1'b1};

  always @(posedge clk)
    if (rst || (bdo_valid && bdo_ready)) {sum_q, done_q} <= 0;
    else if (bdi_valid && bdi_ready) {sum_q, done_q} <= {sum_q + (bdi & keep) + {25'd0, bdi_size, bdi_pad_loc}, bdi_eoi};
endmodule
