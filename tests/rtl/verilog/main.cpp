// The clock of lwc_bench under Verilator. Registers start at random, so a missing reset shows.
#include "Vlwc_bench.h"

int main(int argc, char **argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
    context.randReset(2);
    context.randSeed(1);
    Vlwc_bench bench(&context);
    for (bench.clk = 0; !context.gotFinish(); bench.clk = !bench.clk) bench.eval();
}
