#include "support/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "base/file.h"

namespace leasekeeper::support {

namespace fs = std::filesystem;

std::string contents(const std::string& path) {
  try {
    return read_file(path, std::numeric_limits<int>::max());
  } catch (const std::system_error& error) {
    // A file in /proc gives the second when its process ends during the read.
    if (error.code().value() == ENOENT || error.code().value() == ESRCH) return "";
    throw;
  }
}

std::string write_file(const std::string& path, std::string_view text) {
  replace_file(path, text, 0644);
  return path;
}

void append_file(const std::string& path, std::string_view text) {
  const Fd file(checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), path));
  while (!text.empty()) text.remove_prefix(checked(::write(file.get(), text.data(), text.size()), path));
}

std::string make_directory(const std::string& path) {
  fs::create_directories(path);
  fs::permissions(path, fs::perms::all);
  return path;
}

void remove_tree(const std::string& path) { fs::remove_all(path); }
bool exists(const std::string& path) { return fs::exists(path); }

std::vector<std::string> files_under(const std::string& directory) {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string copy_program(const std::string& path, const std::string& directory) {
  const fs::path copy = directory / fs::path(path).filename();
  fs::copy_file(path, copy, fs::copy_options::skip_existing);
  fs::permissions(copy, fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  return copy;
}

std::string built(const std::string& path) {
  for (fs::path folder = fs::read_symlink("/proc/self/exe"); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (fs::exists(folder / "meson-info")) return folder / path;
  }
  throw std::runtime_error("cannot find " + path + ": run this program from where Meson built it");
}

std::vector<std::string> lines(std::string_view text) {
  std::vector<std::string> result;
  while (!text.empty()) {
    result.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), result.back().size() + 1));
  }
  return result;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != text.npos; at = text.find(part, at + part.size())) ++count;
  return count;
}

}  // namespace leasekeeper::support
