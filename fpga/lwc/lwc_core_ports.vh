// The standard port list of a CryptoCore or CryptoCore_SCA. No core needs every input.
/* verilator lint_off UNUSEDSIGNAL */
input  wire                                clk,
input  wire                                rst,
input  wire [`LWC_SDI_SHARES*`LWC_CCW-1:0] key,
input  wire                                key_valid,
output wire                                key_ready,
input  wire                                key_update,
input  wire [`LWC_PDI_SHARES*`LWC_CCW-1:0] bdi,
input  wire                                bdi_valid,
output wire                                bdi_ready,
input  wire [3:0]                          bdi_type,
input  wire [2:0]                          bdi_size,
input  wire [`LWC_CCW/8-1:0]               bdi_valid_bytes,
input  wire [`LWC_CCW/8-1:0]               bdi_pad_loc,
input  wire                                bdi_eot,
input  wire                                bdi_eoi,
input  wire                                decrypt_in,
input  wire                                hash_in,
`ifdef LWC_SHARES
input  wire [`LWC_RW-1:0]                  rdi,
input  wire                                rdi_valid,
output wire                                rdi_ready,
`endif
output wire [`LWC_PDI_SHARES*`LWC_CCW-1:0] bdo,
output wire                                bdo_valid,
input  wire                                bdo_ready,
output wire [3:0]                          bdo_type,
output wire [`LWC_CCW/8-1:0]               bdo_valid_bytes,
output wire                                end_of_block,
output wire                                msg_auth,
output wire                                msg_auth_valid,
input  wire                                msg_auth_ready
/* verilator lint_on UNUSEDSIGNAL */
