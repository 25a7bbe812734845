#include "process/prefilter.h"

#include <re2/filtered_re2.h>

#include <cstdint>
#include <cstring>

namespace leasekeeper::process {
namespace {

// memmem() skips ahead by a word's length. With shorter words, or more, RE2's single pass is quicker.
constexpr int shortest_word = 5;
constexpr std::size_t most_words = 6;

// Makes the two cases of a letter equal, eight bytes at a time. False unless the text is ASCII, for which
// that is all the folding there is.
bool fold(std::string_view text, std::string& folded) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  folded.assign(text).append(sizeof each_byte, ' ');
  std::uint64_t seen = 0;
  for (char *at = folded.data(), *end = at + text.size(); at < end; at += sizeof each_byte) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, at, sizeof bytes);
    seen |= bytes |= 0x20 * each_byte;
    std::memcpy(at, &bytes, sizeof bytes);
  }
  folded.resize(text.size());
  return (seen & 0x80 * each_byte) == 0;
}

}  // namespace

Prefilter::Prefilter(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  auto filter = std::make_shared<re2::FilteredRE2>(shortest_word);
  for (const auto& pattern : patterns) {
    if (int number = 0; filter->Add(pattern, RE2::Quiet, &number) != RE2::NoError) return;
  }
  std::vector<std::string> words;
  filter->Compile(&words);
  for (int number = 0; const auto& word : words) {
    if (fold(word, folded_)) words_.push_back({number, folded_});
    ++number;
  }
  if (words_.size() <= most_words) filter_ = std::move(filter);
}

bool Prefilter::may_match(std::string_view text) {
  if (!filter_ || !fold(text, folded_)) return true;
  std::vector<int> found;
  for (const auto& [number, word] : words_) {
    if (::memmem(folded_.data(), folded_.size(), word.data(), word.size()) != nullptr)
      found.push_back(number);
  }
  std::vector<int> candidates;
  filter_->AllPotentials(found, &candidates);
  return !candidates.empty();
}

}  // namespace leasekeeper::process
