// Drives an LWC top level from pdi.hex and sdi.hex, for Icarus and Verilator alike.
//
// Each output word goes to do.log as "cycle last word". +stall=N stalls each port in N of 256 cycles,
// +answers=N stops after N status words. A broken handshake or a long silence prints ERROR.
`include "lwc_config.vh"

module lwc_bench (
`ifdef VERILATOR
  input wire clk
`endif
);
`ifndef VERILATOR
  reg clk = 0;
  always #1 clk = !clk;
`endif
  localparam PDI = `LWC_PDI_SHARES * `LWC_W, SDI = `LWC_SDI_SHARES * `LWC_W, PATIENCE = 20000;

  function [63:0] xorshift(input [63:0] x);
    begin
      xorshift = x ^ x << 13;
      xorshift = xorshift ^ xorshift >> 7;
      xorshift = xorshift ^ xorshift << 17;
    end
  endfunction

  reg [63:0] noise = 64'h9e3779b97f4a7c15;
  reg [7:0] stall;
  integer answers, log, cycle = 0, silent = 0;
  initial begin
    if (!$value$plusargs("stall=%d", stall) || !$value$plusargs("answers=%d", answers)) $display("ERROR: no arguments");
    log = $fopen("do.log", "w");
  end

  wire rst = cycle < 2;
  wire [PDI-1:0] pdi_data, do_data;
  wire [SDI-1:0] sdi_data;
  wire pdi_valid, pdi_ready, sdi_valid, sdi_ready, do_valid, do_last;
  reg  waited = 0, waits_for_valid = 0;
  wire do_ready = noise[23:16] >= stall && (waited || !waits_for_valid);

  lwc_source #(PDI, "pdi.hex") pdi (clk, rst, noise[7:0] < stall, pdi_ready, noise[63:32], pdi_data, pdi_valid);
  lwc_source #(SDI, "sdi.hex") sdi (clk, rst, noise[15:8] < stall, sdi_ready, noise[63:32], sdi_data, sdi_valid);

`ifdef LWC_SHARES
  reg [`LWC_RW-1:0] rdi_data = 0;
  reg rdi_valid = 0;
  wire rdi_ready;
  always @(posedge clk)
    if (!rdi_valid || rdi_ready) {rdi_valid, rdi_data} <= {noise[31:24] >= stall, rdi_data << 64 | noise};
`endif

  `LWC_TOP dut (
    .clk(clk), .rst(rst), .pdi_data(pdi_data), .pdi_valid(pdi_valid), .pdi_ready(pdi_ready),
    .sdi_data(sdi_data), .sdi_valid(sdi_valid), .sdi_ready(sdi_ready),
`ifdef LWC_SHARES
    .rdi_data(rdi_data), .rdi_valid(rdi_valid), .rdi_ready(rdi_ready),
`endif
    .do_data(do_data), .do_valid(do_valid), .do_ready(do_ready), .do_last(do_last)
  );

  wire unknown = !rst && ^{pdi_valid && pdi_ready, sdi_valid && sdi_ready, do_valid} === 1'bx;
  reg [PDI-1:0] offered;
  always @(posedge clk) begin
    noise   <= xorshift(noise);
    cycle   <= cycle + 1;
    silent  <= (pdi_valid && pdi_ready || do_valid && do_ready) === 1'b1 ? 0 : silent + 1;
    waited  <= !rst && do_valid && !do_ready;
    offered <= do_data;
    if (waited && (!do_valid || do_data !== offered)) $display("ERROR: do changed while stalled, cycle %0d", cycle);
    if (!rst && do_valid && do_ready) begin
      $fdisplay(log, "%0d %b %h", cycle, do_last, do_data);
      if (do_last) answers = answers - 1;
      if (do_last) waits_for_valid <= stall != 0 && noise[32];  // a receiver may do so
    end
    if (silent > PATIENCE) $display("ERROR: no word moved for %0d cycles", PATIENCE);
    if (unknown) $display("ERROR: a handshake is unknown, cycle %0d", cycle);
    if (silent > PATIENCE || unknown || answers == 0) begin
      $fclose(log);
      $finish;
    end
  end
endmodule
