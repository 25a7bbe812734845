// usage: fuzz-TARGET FILE...
//
// Stands in for libFuzzer where the compiler has none: gives the target each file once.
#include <fmt/core.h>

#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    // Not with read_file(), which a target may replace.
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(argv[index], std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
  fmt::print("seeds: {} passed, 0 failed\n", argc - 1);
}
