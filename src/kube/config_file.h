#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "yaml/node.h"

namespace leasekeeper::kube {

// A mapping in a kubeconfig. What is absent reads as empty. What has the wrong type throws
// std::runtime_error, naming its line.
class Section {
 public:
  Section(std::shared_ptr<const yaml::Node> node, std::string file);

  explicit operator bool() const;
  Section operator[](const std::string& key) const;
  std::string text(const std::string& key) const;
  bool is_on(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  std::vector<Section> sections(const std::string& key) const;
  std::map<std::string, std::vector<std::string>> texts_by_key() const;
  std::string path(const std::string& key) const;  // relative to the file that names it

  std::string place(const std::string& key) const;  // "FILE, line 3: key"
  [[noreturn]] void fail(const std::string& key, std::string_view problem) const;

 private:
  std::string line_of(const yaml::Node& node) const;
  const yaml::Node& expect(const yaml::Node& node, yaml::Node::Kind kind, const std::string& problem) const;
  std::string scalar(const yaml::Node& value, const std::string& key) const;
  const std::vector<yaml::Node>& items(const std::string& key) const;

  std::shared_ptr<const yaml::Node> node_;  // which keeps the whole document alive
  std::string file_;
};

// The first document that is not empty. kubectl reads only one, too.
Section parse_config_file(const std::string& text, const std::string& path);

}  // namespace leasekeeper::kube
