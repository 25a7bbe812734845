#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace YAML {
class Node;
}

namespace leasekeeper::kube {

// A mapping in a kubeconfig. What is absent reads as empty. What has the wrong type throws
// std::runtime_error, naming its line.
class Section {
 public:
  Section(const YAML::Node& node, std::string file);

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
  std::shared_ptr<const YAML::Node> node_;  // const, because assigning to a node changes the document
  std::string file_;
};

// The first document that is not empty. kubectl reads only one, too.
Section parse_config_file(const std::string& text, const std::string& path);

}  // namespace leasekeeper::kube
