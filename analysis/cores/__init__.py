"""Results that only FPGA cores have."""
