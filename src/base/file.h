#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace leasekeeper {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();  // closed on exec

// Passes a system call's result on, or throws std::system_error saying `what` failed.
int checked(int result, std::string_view what);

// Read to the end. Both throw std::system_error, with EFBIG past `limit` bytes.
std::string read_all(int fd, std::size_t limit, std::string_view name);
std::string read_file(const std::string& path, std::size_t limit);

// In one step, so that a reader sees the old text or the new. Throws std::system_error.
void replace_file(const std::string& path, std::string_view text, unsigned mode);

// The variable that stands for a flag: LEASEKEEPER_LEASE_DURATION for lease-duration.
std::string variable_name(std::string_view flag);

// The variable's value, or nothing when it is not set.
std::string environment(const std::string& name);

}  // namespace leasekeeper
