// One share of the modes' data path: key, nonce, the chain (PAEF's sum, SAEF's mask) and byte alignment.
// It is linear, so a masked core has one copy for each share; public constants go to the first alone.
`include "forkae_config.vh"

`ifdef LWC_SHARES
(* keep_hierarchy *)
`endif
module forkae_share #(
  parameter [0:0] FIRST_SHARE = 1
) (
  input  wire                           clk_i,
  input  wire [`LWC_CCW-1:0]            key_i, bdi_i, result_i,
  input  wire                           shift_key_i, shift_nonce_i, shift_i,
  input  wire [`FORKAE_FIELD_BITS-1:0]  field_i,
  input  wire                           use_nonce_i, use_checksum_i,
  input  wire [`LWC_CCW/8-1:0]          keep_i, pad_i,   // bytes that hold data; the byte that is 0x80
  input  wire                           realign_i,       // cut words across the ciphertext and the tag,
  input  wire [2:0]                     held_bytes_i,    // taking this many bytes from the word before
  input  wire                           hold_input_i, hold_rotated_i,
  input  wire                           loading_i, decrypts_i, checks_tag_i,
  input  wire                           chain_live_i,    // else the chain reads as zero
  input  wire                           add_chain_i,     // add the chain to the passing block
  input  wire                           absorb_i,        // add the passing block to the chain
  input  wire                           replace_i,       // the passing block becomes the chain
  output reg  [`FORKSKINNY_TWEAKEY-1:0] tweakey_o,
  output wire [`LWC_CCW-1:0]            block_o, bdo_o,
  output wire [`LWC_CCW-1:0]            difference_o     // zero where tag and padding are right
);
  localparam integer W = `LWC_CCW, BYTES = W / 8, BLOCK = `FORKSKINNY_BLOCK_BITS, FIELD = `FORKAE_FIELD_BITS;
  localparam integer NONCE = `FORKSKINNY_TWEAKEY_BITS - 128 - FIELD - `FORKAE_CHECKSUM_BITS;
  localparam integer NONCE_HELD = (NONCE + W - 1) / W * W;

  reg [127:0]          key_q;
  /* verilator lint_off UNUSEDSIGNAL */  // the end of the nonce's last word; with 8-bit words, held_bytes_i
  reg [NONCE_HELD-1:0] nonce_q;
  /* verilator lint_on UNUSEDSIGNAL */
  reg [BLOCK-1:0]      chain_q;
  reg [W-1:0]          held_q;

  always @* begin
    tweakey_o = 0;
    if (use_checksum_i) tweakey_o[BLOCK-1:0] = chain_q;
    tweakey_o[`FORKSKINNY_TWEAKEY-1-:128+NONCE+FIELD] =
      {key_q, nonce_q[NONCE_HELD-1-:NONCE] & {NONCE{use_nonce_i}}, field_i & {FIELD{FIRST_SHARE}}};
  end

  wire [W-1:0] keep, padding, from_held;
  genvar i;
  generate
    for (i = 0; i < BYTES; i = i + 1) begin : bytes
      assign keep[8*i+:8]      = {8{keep_i[i]}};
      assign padding[8*i+:8]   = {FIRST_SHARE && pad_i[i], 7'd0};
      assign from_held[8*i+:8] = {8{realign_i && held_bytes_i >= BYTES[2:0] - i}};
    end
  endgenerate

  // Decryption realigns the input and encryption the output, so one rotator serves both.
  wire [W-1:0] chain    = chain_q[BLOCK-1-:W] & {W{chain_live_i}};
  wire [W-1:0] addend   = chain & {W{add_chain_i}};
  wire [W-1:0] result   = result_i ^ addend;
  wire [W-1:0] incoming = decrypts_i ? bdi_i : result;
  wire [2:0]   turn     = held_bytes_i & (BYTES[2:0] - 3'd1);
  wire [W-1:0] rotated  = incoming >> 8 * turn | incoming << W - 8 * turn;
  wire [W-1:0] aligned  = realign_i ? held_q & from_held | rotated & ~from_held : incoming;
  wire [W-1:0] loaded   = ((decrypts_i ? aligned : bdi_i) & keep | padding) ^ addend;

  assign block_o      = loading_i ? loaded : result;
  assign bdo_o        = decrypts_i ? result : aligned;
  assign difference_o = checks_tag_i ? (result ^ aligned) & keep : (result ^ padding) & ~keep;

  always @(posedge clk_i) begin
    if (shift_key_i) key_q <= {key_q[127-W:0], key_i};
    if (shift_nonce_i) nonce_q <= {nonce_q[NONCE_HELD-W-1:0], bdi_i};
    if (shift_i) chain_q <= {chain_q[BLOCK-W-1:0], replace_i ? result : chain ^ (block_o & {W{absorb_i}})};
    if (hold_input_i) held_q <= bdi_i;
    else if (hold_rotated_i) held_q <= rotated;
  end
endmodule
