// Keccak-p[400] a lane at a time. A memory holds the state, its image under theta, rho and pi, and the key.
//
// A round takes 85 cycles: 25 sum the columns into a ring of five lanes, 25 carry each lane through theta,
// rho and pi, and 7 for each plane run chi on a sliding window.
`include "lwc_config.vh"

module ketje_engine (
  `include "ketje_ports.vh"
);
  `include "ketje.vh"
  localparam integer IMAGE = 25, KEY = 56, NOWHERE = 50;  // addresses
  localparam integer IDLE = 0, TRAILER = 1, FILL = 2, PARITY = 19, THETA = 44, CHI = 69, LAST = 103;  // lines
  localparam integer NONCE_LANE = 9;

  // Each line of the program reads a lane and writes one: {read address, write address, rotation}.
  function [16*128-1:0] program_lines(input integer lines);
    /* verilator lint_off UNUSEDSIGNAL */
    integer line, i, from, to;
    /* verilator lint_on UNUSEDSIGNAL */
    reg [3:0] turn;
    for (line = 0; line < lines; line = line + 1) begin
      from = 0;
      to   = NOWHERE;
      turn = 0;
      if (line == TRAILER) begin
        from = twisted(2);
        to   = from;
      end else if (line >= FILL && line < PARITY) begin  // all lanes but the nonce's
        i    = line - FILL;
        from = KEY + i % 8;
        to   = twisted(i < NONCE_LANE ? i : i + 8);
      end else if (line >= PARITY && line < THETA) from = line - PARITY;
      else if (line >= THETA && line < CHI) begin
        from = line - THETA;
        to   = IMAGE + moved_to(from);
        turn = rho(from);
      end else if (line >= CHI && line <= LAST) begin
        i    = line - CHI;
        from = IMAGE + i / 7 * 5 + i % 7 % 5;
        if (i % 7 >= 2) to = i / 7 * 5 + i % 7 - 2;
      end
      program_lines[16*line+:16] = {from[5:0], to[5:0], turn};
    end
  endfunction
  localparam [16*128-1:0] PROGRAM = program_lines(128);

  reg [6:0]  line_q;
  reg [3:0]  rounds_after_q, trailer_q;
  reg [2:0]  key_index_q;
  reg [79:0] ring_q;
  reg [15:0] lanes_q[0:63];

  wire [31:0] line = {25'd0, line_q};
  wire [5:0] from, to;
  wire [3:0] turn;
  assign {from, to, turn} = PROGRAM[16*line_q+:16];
  assign ready_o = line == IDLE;

  reg [5:0] given_to;
  /* verilator lint_off UNUSEDSIGNAL */
  integer i, address;
  /* verilator lint_on UNUSEDSIGNAL */
  always @* begin
    address = index_i[0] ? twisted(1) : 0;
    for (i = 0; i < 8; i = i + 1) if (nonce_i && index_i == i[2:0]) address = twisted(NONCE_LANE + i);
    given_to = key_step_i ? {KEY[5:3], key_index_q} : address[5:0];
  end

  wire [15:0] lane = lanes_q[ready_o ? address[5:0] : from];
  wire [15:0] newest = ring_q[79:64], older = ring_q[63:48];
  assign stream_o = lane;

  // The key lies one byte off the lanes, between 0x12 and 0x01.
  wire [15:0] filling = {line < FILL + 8 ? lane[7:0] : line == FILL + 8 ? 8'h01 : line == PARITY - 1 ? 8'h80 : 8'h00,
                         line == FILL ? 8'h12 : line <= FILL + 8 ? newest[15:8] : {7'd0, line == FILL + 9}};
  reg [15:0] result;
  always @*
    if (line >= CHI) result = older ^ ~newest & lane ^ (line == CHI + 2 ? round_constant(rounds_after_q) : 16'd0);
    else if (line >= THETA) result = rotated(lane ^ newest ^ rotated(ring_q[31:16], 1), turn);
    else if (line >= FILL) result = filling;
    else if (line == TRAILER) result = lane ^ {12'd0, trailer_q};
    else result = key_step_i ? key_i : nonce_i ? data_i : data_i ^ lane;

  wire keeps_ring = line >= PARITY + 5 && line < CHI;
  wire feeds_ring = line < THETA || line >= CHI;
  always @(posedge clk_i) begin
    if (!ready_o || step_i || key_step_i) lanes_q[ready_o ? given_to : to] <= result;
    if (!ready_o) ring_q <= {ring_q[15:0] & {16{keeps_ring}} ^ lane & {16{feeds_ring}}, ring_q[79:16]};
    if (key_step_i) key_index_q <= key_index_q + 3'd1;

    if (ready_o) {line_q, rounds_after_q, trailer_q} <= {!start_i ? IDLE[6:0] : nonce_i ? FILL[6:0] : TRAILER[6:0], rounds_i, trailer_i};
    else if (line == TRAILER) line_q <= PARITY[6:0];
    else if (line == LAST) {line_q, rounds_after_q} <= {rounds_after_q == 0 ? IDLE[6:0] : PARITY[6:0], rounds_after_q - 4'd1};
    else line_q <= line_q + 7'd1;
    if (rst_i) {line_q, key_index_q} <= 0;
  end
endmodule
