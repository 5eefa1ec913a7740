// Feeds the words of a hex file to a valid/ready port. While it stalls, the bus carries noise.
module lwc_source #(
  parameter WIDTH = 32, parameter FILE = "pdi.hex"
) (
  input  wire             clk_i, rst_i, stall_i, ready_i,
  input  wire [31:0]      noise_i,
  output wire [WIDTH-1:0] data_o,
  output reg              valid_o
);
  localparam COPIES = (WIDTH + 31) / 32;
  wire [32*COPIES-1:0] noise = {COPIES{noise_i}};
  reg [WIDTH-1:0] word, word_q;
  integer file /* verilator public */;  // else version 5.006 forgets it between cycles
  integer found;
  initial file = $fopen(FILE, "r");
  assign data_o = valid_o ? word_q : noise[WIDTH-1:0];

  always @(posedge clk_i)
    if (rst_i) valid_o <= 0;
    else if (!valid_o || ready_i) begin
      found = 0;
      if (!stall_i) found = $fscanf(file, "%h", word);
      valid_o <= found == 1;
      word_q  <= word;
    end
endmodule
