#include "support/growing_file.h"

#include <fstream>

namespace leasekeeper::support {

std::vector<std::string> GrowingFile::new_lines() {
  std::vector<std::string> found;
  std::ifstream file(path_);
  file.seekg(static_cast<std::streamoff>(offset_));
  for (std::string line; std::getline(file, line) && !file.eof(); offset_ += line.size() + 1) {
    found.push_back(line);
  }
  return found;
}

}  // namespace leasekeeper::support
