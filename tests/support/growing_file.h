#pragma once

#include <string>
#include <vector>

namespace leasekeeper::support {

// A log that somebody else appends to.
class GrowingFile {
 public:
  explicit GrowingFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  std::vector<std::string> new_lines();  // the whole lines that have come since the last call

 private:
  std::string path_;
  std::size_t offset_ = 0;
};

}  // namespace leasekeeper::support
