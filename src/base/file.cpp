#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace leasekeeper {

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

int checked(int result, std::string_view what) {
  if (result >= 0) return result;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string(what));
}

std::string read_all(int fd, std::size_t limit, std::string_view name) {
  const std::string what = "cannot read " + std::string(name);
  std::string content;
  std::array<char, 16384> buffer;
  while (const int count = checked(TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size())), what)) {
    if (content.size() + count > limit) {
      throw std::system_error(EFBIG, std::generic_category(),
                              what + ", which is over the limit of " + std::to_string(limit) + " bytes");
    }
    content.append(buffer.data(), count);
  }
  return content;
}

std::string read_file(const std::string& path, std::size_t limit) {
  const std::string what = "cannot read " + path;
  const Fd file(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
  return read_all(file.get(), limit, path);
}

void replace_file(const std::string& path, std::string_view text, unsigned mode) {
  const std::string what = "cannot write " + path;
  std::string partial = path + ".XXXXXX";
  const Fd file(checked(::mkostemp(partial.data(), O_CLOEXEC), what));
  try {
    while (!text.empty())
      text.remove_prefix(checked(static_cast<int>(::write(file.get(), text.data(), text.size())), what));
    checked(::fchmod(file.get(), mode), what);
    checked(::rename(partial.c_str(), path.c_str()), what);
  } catch (const std::system_error&) {
    ::unlink(partial.c_str());
    throw;
  }
}

std::string variable_name(std::string_view flag) {
  std::string name = "LEASEKEEPER_";
  for (const unsigned char letter : flag)
    name += static_cast<char>(letter == '-' ? '_' : std::toupper(letter));
  return name;
}

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

}  // namespace leasekeeper
