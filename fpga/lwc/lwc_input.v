// Parses instructions and headers on pdi and sdi, and hands the core bare words of key and data.
`include "lwc_config.vh"

module lwc_input #(
  parameter W = 32, CCW = 32, SHARES = 1, KEY_SHARES = 1, parameter [0:0] HASHES = 0
) (
  input  wire                      clk_i, rst_i,
  input  wire [SHARES*W-1:0]       pdi_i,
  input  wire                      pdi_valid_i,
  output wire                      pdi_ready_o,
  input  wire [KEY_SHARES*W-1:0]   sdi_i,
  input  wire                      sdi_valid_i,
  output wire                      sdi_ready_o,
  output wire [KEY_SHARES*CCW-1:0] key_o,
  output wire                      key_valid_o, key_update_o,
  input  wire                      key_ready_i,
  output wire [SHARES*CCW-1:0]     bdi_o,
  output wire                      bdi_valid_o,
  input  wire                      bdi_ready_i,
  output wire [3:0]                type_o,
  output wire [2:0]                size_o,
  output wire [CCW/8-1:0]          valid_bytes_o, pad_loc_o,
  output wire                      eot_o, eoi_o,
  output reg                       decrypt_o, hash_o,
  output wire                      header_valid_o,  // pdi holds a word of a message header, for do
  input  wire                      header_ready_i,
  output wire                      over_o,          // the instruction has no more input
  input  wire                      status_sent_i
);
  localparam [1:0] INSTRUCTION = 0, HEADER = 1, DATA = 2, OVER = 3;
  localparam integer BYTES = CCW / 8, LAST_SLICE = W / CCW - 1;

  reg  [1:0] state_q, slice_q;
  reg        keying_q;  // the states run on sdi
  wire [1:0] header_word;
  wire [1:0] slice = slice_q & LAST_SLICE[1:0];
  wire [2:0] flags;
  wire       header_ends, empty, data_ends;

  wire [W-1:0] word    = keying_q ? sdi_i[KEY_SHARES*W-1-:W] : pdi_i[SHARES*W-1-:W];
  wire         valid   = keying_q ? sdi_valid_i : pdi_valid_i;
  wire [3:0]   code    = pdi_i[SHARES*W-1-:4];
  wire [3:0]   segment = header_word == 0 ? code : type_o;
  wire         echoed  = !keying_q && `LWC_IS_MESSAGE(segment);
  wire         hashes  = HASHES && code == `LWC_HASH;

  wire in_data      = state_q == DATA;
  wire header_ready = state_q == HEADER && (!echoed || header_ready_i);
  wire offered      = in_data && (empty ? hash_o : valid);  // an empty hash message is one word of size 0
  wire taken        = keying_q ? key_ready_i : bdi_ready_i;
  wire word_ends    = data_ends || slice == LAST_SLICE[1:0];
  wire ready        = state_q == INSTRUCTION || header_ready || (in_data && !empty && taken && word_ends);
  wire segment_ends = (offered && taken && data_ends) || (empty && !hash_o);

  lwc_segment #(.W(W), .CCW(CCW)) counter (
    .clk_i(clk_i), .rst_i(rst_i), .header_i(word), .header_step_i(header_ready && valid),
    .header_word_o(header_word), .header_ends_o(header_ends), .type_o(type_o), .flags_o(flags),
    .data_step_i(offered && taken), .empty_o(empty), .data_ends_o(data_ends), .size_o(size_o)
  );

  always @(posedge clk_i) begin
    if (offered && taken) slice_q <= word_ends ? 2'd0 : slice + 2'd1;
    case (state_q)
      INSTRUCTION:
        if (valid) begin
          {decrypt_o, hash_o} <= keying_q ? 2'b00 : {code == `LWC_DECRYPT, hashes};
          if (keying_q || code == `LWC_ENCRYPT || code == `LWC_DECRYPT || hashes) state_q <= HEADER;
          else keying_q <= code == `LWC_ACTIVATE_KEY;
        end
      HEADER: if (header_ready && valid && header_ends) state_q <= DATA;
      DATA:
        if (segment_ends) begin
          if (keying_q ? !flags[1] : !flags[0]) state_q <= HEADER;
          else {state_q, keying_q} <= {keying_q ? INSTRUCTION : OVER, 1'b0};
        end
      default: if (status_sent_i) state_q <= INSTRUCTION;
    endcase
    if (rst_i) {state_q, slice_q, keying_q, decrypt_o, hash_o} <= {INSTRUCTION, 5'b0};
  end

  assign pdi_ready_o    = ready && !keying_q;
  assign sdi_ready_o    = ready && keying_q;
  assign key_update_o   = in_data && keying_q;
  assign key_valid_o    = offered && keying_q;
  assign bdi_valid_o    = offered && !keying_q;
  assign {eoi_o, eot_o} = data_ends ? flags[2:1] : 2'b00;
  assign header_valid_o = state_q == HEADER && pdi_valid_i && echoed;
  assign over_o         = state_q == OVER;

  genvar i;
  generate
    for (i = 0; i < BYTES; i = i + 1) begin : bytes
      assign valid_bytes_o[BYTES-1-i] = size_o > i;
      assign pad_loc_o[BYTES-1-i]     = size_o == i;
    end
    for (i = 0; i < SHARES; i = i + 1) begin : data_shares
      lwc_slice #(.W(W), .CCW(CCW)) pick (.word_i(pdi_i[i*W+:W]), .index_i(slice), .slice_o(bdi_o[i*CCW+:CCW]));
    end
    for (i = 0; i < KEY_SHARES; i = i + 1) begin : key_shares
      lwc_slice #(.W(W), .CCW(CCW)) pick (.word_i(sdi_i[i*W+:W]), .index_i(slice), .slice_o(key_o[i*CCW+:CCW]));
    end
  endgenerate
endmodule
