#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class FilteredRE2;
}

namespace leasekeeper::process {

// Rules most text out several times quicker than RE2 can, by looking for the words that a match would need.
class Prefilter {
 public:
  explicit Prefilter(const std::vector<std::string>& patterns);

  bool may_match(std::string_view text);

 private:
  struct Word {
    int number;
    std::string folded;
  };

  std::shared_ptr<re2::FilteredRE2> filter_;  // empty if it would be no quicker
  std::vector<Word> words_;
  std::string folded_;
};

}  // namespace leasekeeper::process
