// Sequences PAEF, SAEF and RPAEF a word at a time. It sees only public signals.
//
// With l bytes in the last message block, a mode puts out a full block X and then l bytes T. The API
// wants l bytes of ciphertext and a tag, so the tag is the rest of X followed by T. The "tail" is the
// word of a block that holds byte l - 1.
`include "forkae_config.vh"

module forkae_control #(
  parameter [0:0] DECRYPTS = 1
) (
  input  wire                          clk_i, rst_i,
  input  wire                          bdi_valid_i, eot_i, eoi_i, decrypt_i,
  input  wire [3:0]                    type_i,
  input  wire [`LWC_CCW/8-1:0]         valid_bytes_i,
  output wire                          bdi_ready_o, idle_o,
  output wire                          bdo_valid_o, end_of_block_o, tag_o,
  output wire [`LWC_CCW/8-1:0]         valid_bytes_o,
  input  wire                          bdo_ready_i,
  // The engine
  output wire                          shift_o, start_o, inverse_o, both_o,
  input  wire                          engine_ready_i,
  output wire [`FORKAE_FIELD_BITS-1:0] field_o,
  output wire                          use_nonce_o, use_checksum_o,
  // The data path; forkae_share explains these
  output wire [`LWC_CCW/8-1:0]         keep_o, pad_o,
  output wire [2:0]                    held_bytes_o,
  output wire                          hold_input_o, hold_rotated_o, realign_o, loading_o, chain_live_o,
  output wire                          add_chain_o, absorb_o, replace_o, checks_tag_o, decrypts_o,
  // The tag check
  output wire                          check_valid_o, verdict_due_o,
  input  wire                          check_ready_i, verdict_taken_i
);
  localparam integer BYTES = `LWC_CCW / 8, WORDS = `FORKSKINNY_BLOCK_BITS / `LWC_CCW, INDEX = $clog2(WORDS);
  localparam [2:0] IDLE = 0, LOAD = 1, REVISIT = 2, START = 3, FIRST = 4, SECOND = 5, VERDICT = 6, REFUSE = 7;
  localparam [BYTES-1:0] ALL = {BYTES{1'b1}};
`ifdef FORKAE_SAEF
  localparam [0:0] SAEF = 1, PAEF = 0, RPAEF = 0;
`elsif FORKAE_RPAEF
  localparam [0:0] SAEF = 0, PAEF = 0, RPAEF = 1;
`else
  localparam [0:0] SAEF = 0, PAEF = 1, RPAEF = 0;
`endif

  reg [2:0]       state_q;
  reg [INDEX-1:0] index_q, tail_q;
  reg [BYTES-1:0] tail_bytes_q;
  reg             last_q, short_q, final_q;  // of this block: last of its type, not full, last of all
  reg             message_q, chain_live_q;
  reg             decrypt_q;                 // the next instruction may begin before the engine is empty
  reg             past_tail_q, pad_next_q;

  wire loading = state_q == LOAD, revisiting = state_q == REVISIT, first = state_q == FIRST, second = state_q == SECOND;
  wire refusing = !DECRYPTS && state_q == REFUSE;
  wire decrypt  = DECRYPTS && decrypt_q;
  wire message  = loading && !last_q ? `LWC_IS_MESSAGE(type_i) : message_q;
  wire ending   = last_q && message_q;
  wire at_tail  = last_q && !past_tail_q && index_q == tail_q;
  wire wraps    = &index_q;

  // A last word waits a cycle while its length is noted, so padding depends on registers alone.
  wire notes_tail = loading && !last_q && bdi_valid_i && eot_i;
  wire borrowing  = loading && decrypt && ending;  // the rest of X comes from the tag segment
  wire reads      = loading ? borrowing || !past_tail_q : checks_tag_o && !(at_tail && message_q);
  wire writes     = first ? !(decrypt && past_tail_q) : second && final_q && !decrypt && !past_tail_q;
  wire checks     = checks_tag_o || (first && decrypt && last_q);
  wire offers     = (loading || revisiting || first || second) && engine_ready_i && !notes_tail
                    && (!reads || bdi_valid_i) && check_ready_i;
  wire finishes   = shift_o && wraps && (second || (first && !both_o));

  wire refused_text = refusing && `LWC_IS_MESSAGE(type_i);
  wire [BYTES-1:0] data_bytes = past_tail_q ? {BYTES{1'b0}} : at_tail ? tail_bytes_q : ALL;
  wire [BYTES-1:0] after_data = data_bytes >> 1 | (past_tail_q && !pad_next_q ? {BYTES{1'b0}} : ~(ALL >> 1));

  assign shift_o        = offers && (!writes || bdo_ready_i);
  assign idle_o         = state_q == IDLE;
  assign bdi_ready_o    = idle_o || hold_input_o || (shift_o && reads) || (refusing && (!refused_text || bdo_ready_i));
  assign bdo_valid_o    = (offers && writes) || (refused_text && bdi_valid_i);
  assign tag_o          = second || (first && past_tail_q);
  assign end_of_block_o = refusing ? eot_i : at_tail;
  assign valid_bytes_o  = refusing ? {BYTES{1'b0}} : first && at_tail ? tail_bytes_q : ALL;
  assign start_o        = state_q == START;
  assign inverse_o      = decrypt && message_q;
  assign both_o         = message_q && (!RPAEF || last_q);
  assign use_checksum_o = RPAEF && ending;
  assign check_valid_o  = shift_o && checks;
  assign verdict_due_o  = state_q == VERDICT;
  assign checks_tag_o   = second && final_q && decrypt && !past_tail_q;
  assign decrypts_o     = decrypt;
  assign loading_o      = loading;
  assign chain_live_o   = chain_live_q;
  assign keep_o         = borrowing ? ALL : data_bytes;
  assign pad_o          = borrowing ? {BYTES{1'b0}} : after_data & ~data_bytes;
  assign hold_input_o   = notes_tail && decrypt && message;
  assign hold_rotated_o = shift_o && (!decrypt || reads);
  assign realign_o      = ending && (decrypt || tag_o);

  // RPAEF sums every message block as it loads, and takes the last out again once it is known as such.
  // PAEF likewise learns late that the sum belongs on the block it is about to invert.
  wire revisits = ending && (RPAEF ? !decrypt : PAEF && decrypt);
  assign add_chain_o = SAEF ? !second : second ? !ending : PAEF && ending && (decrypt ? revisiting : first);
  assign replace_o   = second;
  assign absorb_o    = RPAEF && message && (decrypt ? first : loading || revisiting);

  reg [2:0] tail_size;
  integer i;
  always @* begin
    tail_size = 0;
    for (i = 1; i <= BYTES; i = i + 1) if (tail_bytes_q[BYTES-i]) tail_size = i[2:0];
  end
  assign held_bytes_o = decrypt ? tail_size : BYTES[2:0] - tail_size;

  always @(posedge clk_i) begin
    if (shift_o) begin
      index_q      <= index_q + 1'b1;
      past_tail_q  <= !wraps && (past_tail_q || at_tail);
      pad_next_q   <= at_tail && &tail_bytes_q;
      chain_live_q <= chain_live_q || wraps;
    end
    if (loading) message_q <= message;
    if (notes_tail) begin
      {last_q, final_q, tail_q, tail_bytes_q} <= {1'b1, eoi_i, index_q, valid_bytes_i};
      short_q <= !(wraps && &valid_bytes_i);
    end
    if (start_o && !message_q) {tail_q, tail_bytes_q} <= {{INDEX{1'b1}}, ALL};  // a tag after AD is a whole block
    if (finishes) {last_q, short_q} <= 2'b00;

    case (state_q)
      IDLE: begin
        // With no AD and no message there is one block of padding alone.
        {last_q, short_q, final_q, past_tail_q, pad_next_q} <= {5{eoi_i}};
        {index_q, message_q, chain_live_q} <= 0;
        decrypt_q <= decrypt_i;
        if (bdi_valid_i && eot_i) state_q <= decrypt_i && !DECRYPTS ? REFUSE : LOAD;
      end
      LOAD, REVISIT: if (shift_o && wraps) state_q <= loading && revisits ? REVISIT : START;
      START:         state_q <= message_q ? FIRST : SECOND;
      FIRST:         if (shift_o && wraps) state_q <= both_o ? SECOND : LOAD;
      SECOND:        if (finishes) state_q <= !final_q ? LOAD : decrypt ? VERDICT : IDLE;
      VERDICT:       if (verdict_taken_i) state_q <= IDLE;
      default:       if (DECRYPTS || (bdi_valid_i && eot_i && type_i == `LWC_TAG)) state_q <= VERDICT;
    endcase
    if (rst_i) state_q <= IDLE;
  end

`ifdef FORKAE_SAEF
  reg first_call_q;
  always @(posedge clk_i) first_call_q <= idle_o || (first_call_q && !finishes);
  assign use_nonce_o = first_call_q;
  assign field_o = {4'd0, first_call_q, last_q ? {final_q, !message_q, short_q} : {2'b00, message_q}};
`else
  reg [`FORKAE_FIELD_BITS-4:0] counter_q;
  always @(posedge clk_i)
    if (idle_o || (finishes && last_q)) counter_q <= 1;
    else if (finishes) counter_q <= counter_q + 1'b1;
  assign use_nonce_o = 1'b1;
  assign field_o = {message_q, short_q, last_q, counter_q};
`endif
endmodule
