#include "kube/names.h"

#include <charconv>

#include <algorithm>

#include "base/string_tools.h"

namespace leasekeeper::kube {
namespace {

bool is_dns_label(std::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace

std::string lease_name_problem(std::string_view name) {
  const auto labels = split(name, '.');
  const bool none_empty = std::ssize(labels) == std::count(name.begin(), name.end(), '.') + 1;
  if (name.size() <= 253 && none_empty && std::all_of(labels.begin(), labels.end(), is_dns_label)) return "";
  return "write at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end";
}

std::string namespace_problem(std::string_view name) {
  if (name.size() <= 63 && is_dns_label(name)) return "";
  return "write at most 63 lower-case letters, digits and '-', with a letter or digit at each end";
}

std::uint64_t parse_version(std::string_view text) {
  std::uint64_t version = 0;
  return std::from_chars(text.begin(), text.end(), version).ptr == text.end() ? version : 0;
}

}  // namespace leasekeeper::kube
