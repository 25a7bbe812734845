#include "process/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include <boost/crc.hpp>

namespace leasekeeper::process {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t compared_bytes = 64 << 10;  // which include a binary's build ID
constexpr int most_words = 32;

bool is_program(const fs::path& file) {
  constexpr std::array scripts{".py", ".js", ".mjs", ".rb", ".sh", ".jar", ".dll"};
  std::error_code absent;
  const auto status = fs::status(file, absent);
  return fs::is_regular_file(status) && ((status.permissions() & fs::perms::owner_exec) != fs::perms::none ||
                                         std::ranges::find(scripts, file.extension()) != scripts.end());
}

std::string size_and_start_of(const fs::path& file) {
  std::string start(compared_bytes, 0);
  std::ifstream(file).read(start.data(), std::ssize(start));
  std::error_code absent;
  return std::to_string(fs::file_size(file, absent)) + start;
}

}  // namespace

// The executable of a process with capabilities cannot be opened through /proc, but its first word names it.
std::string program_of(pid_t pid) {
  const fs::path process = fmt::format("/proc/{}", pid);
  std::set<std::string> files;
  const auto add = [&](const fs::path& file) {
    if (is_program(file)) files.insert(size_and_start_of(file));
  };
  add(process / "exe");
  std::ifstream words(process / "cmdline");
  std::string word;
  for (int count = 0; count < most_words && std::getline(words, word, '\0'); ++count)
    add(process / "cwd" / word);

  boost::crc_32_type digest;
  for (const auto& file : files) digest.process_bytes(file.data(), file.size());
  return fmt::format("{:08x}", digest.checksum());
}

}  // namespace leasekeeper::process
