// ForkSkinny a cell at a time, with the state in a small memory (LUT RAM on an FPGA).
//
// A round reads the state by columns and writes each cell back four cycles later, where it came from:
// 20 cycles. ShiftRows is never carried out. It turns the addresses, which are straight again every
// fourth round, and so at both ends of the cipher.
`include "forkae_config.vh"

module forkskinny_engine (
  `include "forkskinny_ports.vh"
);
  `include "forkskinny.vh"
  localparam integer LANES = 8 / CELL, LAST_WORD = 16 / LANES - 1;  // cells in a byte; each has its own memory
`ifdef FORKSKINNY_RETRACE
  localparam integer BANKS = 1;
`else
  localparam integer BANKS = 2;
`endif

  wire idle, reload, save, swap, deliver, steps, round, backward, adds_branch_constant;
  wire [6:0] constant;
  reg  [4:0] count_q;
  wire done = round ? count_q == 19 : steps ? count_q[2:0] == 7 : reload ? &count_q[3:0]
                    : shift_i && count_q[3:0] == LAST_WORD[3:0];

  forkskinny_sequencer sequencer (
    .clk_i(clk_i), .rst_i(rst_i), .start_i(start_i), .inverse_i(inverse_i), .both_i(both_i), .done_i(done),
    .idle_o(idle), .reload_o(reload), .save_o(save), .swap_o(swap), .deliver_o(deliver), .steps_o(steps),
    .round_o(round), .backward_o(backward), .constant_o(constant), .branch_constant_o(adds_branch_constant)
  );
  assign ready_o = idle || deliver;

  // A saved block is not copied: the next round reads its bank and writes the other.
  reg       bank_q, saved_q;
  reg [1:0] turns_q, spare_turns_q;
  always @(posedge clk_i) begin
    if (done) count_q <= 0;
    else if (steps || reload || shift_i) count_q <= count_q + 5'd1;
    if (round && done) {turns_q, bank_q, saved_q} <= {backward ? turns_q - 2'd1 : turns_q + 2'd1, bank_q ^ saved_q, 1'b0};
    if (BANKS > 1 && save) {saved_q, spare_turns_q} <= {1'b1, turns_q};
    if (BANKS > 1 && swap) {bank_q, turns_q, spare_turns_q} <= {!bank_q, spare_turns_q, turns_q};
    if (rst_i) {count_q, bank_q, saved_q, turns_q} <= 0;
  end

  // Columns are those after ShiftRows. The S-box works on the way out of the memory, its inverse on the way in.
  wire [1:0] row          = count_q[1:0];
  wire [1:0] read_column  = count_q[3:2];
  wire [1:0] write_column = read_column - 2'd1;
  wire [1:0] turn         = row * (backward ? turns_q : turns_q + 2'd1);
  wire [3:0] word_cell    = count_q[3:0] << LANES - 1;
  wire [3:0] read_cell    = round ? {row, read_column - turn} : word_cell;
  wire [3:0] write_cell   = round ? {row, write_column - turn} : word_cell;
  wire [3:0] position     = {row, (backward ? write_column : read_column) - row};
  wire       has_key      = !row[1] && (backward ? count_q[4:2] != 0 : !count_q[4]);

  wire [CELL-1:0] key;
  forkskinny_serial_tweakey schedule (
    .clk_i(clk_i), .tweakey_i(tweakey_i), .reload_i(reload), .backward_i(backward), .round_ends_i(steps && done),
    .position_i(round ? {1'b0, position[2:0]} : count_q[3:0]), .step_i(steps && (!round || has_key)), .key_o(key)
  );

  wire [BLOCK-1:0] constants   = constant_block(constant);
  wire [CELL-1:0] added        = constants[{~position, {$clog2(CELL){1'b0}}}+:CELL] ^ (key & {CELL{!row[1]}});
  wire [CELL-1:0] branch_cell  = BRANCH_CONSTANT[{~position, {$clog2(CELL){1'b0}}}+:CELL] & {CELL{adds_branch_constant}};
  wire [CELL-1:0] read         = LANES > 1 && !read_cell[0] ? word_o[7-:CELL] : word_o[CELL-1:0];
  wire [CELL-1:0] d            = backward ? read : sbox(read ^ branch_cell) ^ added;
  reg  [CELL-1:0] a, b, c;
  reg  [ROW-1:0]  mixed_q;
  wire [CELL-1:0] written      = backward ? inverse_sbox(mixed_q[ROW-1-:CELL] ^ added) ^ branch_cell : mixed_q[ROW-1-:CELL];

  always @(posedge clk_i)
    if (round) begin
      {a, b, c} <= {b, c, d};
      if (row != 3) mixed_q <= mixed_q << CELL;
      else mixed_q <= backward ? {b, b ^ c ^ d, b ^ d, a ^ d} : {a ^ c ^ d, a, b ^ c, a ^ c};
    end

  genvar lane;
  generate
    for (lane = 0; lane < LANES; lane = lane + 1) begin : lanes
      localparam integer ADDRESS = $clog2(BANKS * 16 / LANES);
      reg [CELL-1:0] state_q[0:BANKS*16/LANES-1];
      /* verilator lint_off UNUSEDSIGNAL */  // the bank, where there is one alone
      wire [4:0] read_at = {bank_q, read_cell};
      wire [4:0] write_at = {bank_q ^ saved_q, write_cell};
      /* verilator lint_on UNUSEDSIGNAL */
      wire writes = round ? count_q[4:2] != 0 && (LANES == 1 || write_cell[0] == lane) : idle && shift_i;
      assign word_o[7-lane*CELL-:CELL] = state_q[read_at[LANES-1+:ADDRESS]];
      always @(posedge clk_i)
        if (writes) state_q[write_at[LANES-1+:ADDRESS]] <= round ? written : word_i[7-lane*CELL-:CELL];
    end
  endgenerate
endmodule
