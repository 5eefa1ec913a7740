// Drives an LWC core flat out, with no dump: stream_main PDI SDI DO ANSWERS. Files hold one 64-bit word each.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <vector>

#include "Vcore.h"

static std::vector<uint64_t> read_words(const char *path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<uint64_t> words(file.tellg() / sizeof(uint64_t));
    file.seekg(0).read(reinterpret_cast<char *>(words.data()), words.size() * sizeof(uint64_t));
    return words;
}

int main(int, char **argv) {
    const std::vector<uint64_t> pdi = read_words(argv[1]), sdi = read_words(argv[2]);
    std::vector<uint64_t> output;
    Vcore core;
    size_t pdi_taken = 0, sdi_taken = 0;
    long answers = std::atol(argv[4]);
    const std::clock_t start = std::clock();
    core.do_ready = 1;
#ifdef MASKED
    core.rdi_valid = 1; // the masks stay zero, which spares Verilator from drawing them
#endif
    for (long cycle = 0; answers > 0; cycle++) {
        core.rst = cycle < 4;
        core.pdi_valid = !core.rst && pdi_taken < pdi.size();
        core.sdi_valid = !core.rst && sdi_taken < sdi.size();
        core.pdi_data = core.pdi_valid ? pdi[pdi_taken] : 0;
        core.sdi_data = core.sdi_valid ? sdi[sdi_taken] : 0;
        core.clk = 0;
        core.eval();
        pdi_taken += core.pdi_valid && core.pdi_ready;
        sdi_taken += core.sdi_valid && core.sdi_ready;
        if (!core.rst && core.do_valid) {
            output.push_back(core.do_data);
            answers -= core.do_last;
        }
        core.clk = 1;
        core.eval();
    }
    std::printf("%f\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    std::ofstream(argv[3], std::ios::binary)
        .write(reinterpret_cast<const char *>(output.data()), output.size() * sizeof(uint64_t));
}
