#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace leasekeeper::yaml {

// A YAML value. A scalar is kept as its text and quoting and is never converted, so whatever Kubernetes
// makes of `no`, `010` or `1e3`, it makes the same of the output. The default value is null.
struct Node {
  enum class Kind : char { scalar, sequence, mapping };
  enum class Style : char { plain, single_quoted, double_quoted, literal };

  // Where it was read. A mapping's entry begins at its key.
  struct Source {
    int line = 0;  // 0 for a value that is not from the input
    int end_line = 0;
    int column = 0;
    bool line_per_child = false;  // a block collection without merged or repeated keys, and not an alias
  };

  std::string key;  // when the parent is a mapping
  std::string scalar;
  std::string tag;
  std::vector<Node> children;
  Source source;
  Kind kind = Kind::scalar;
  Style style = Style::plain;
  Style key_style = Style::plain;
  bool flow = false;

  static Node string(std::string text);
  static Node number(long value);
  static Node boolean(bool value);
  static Node sequence(std::vector<Node> items = {});
  static Node strings(const std::vector<std::string>& texts);
  static Node mapping(std::vector<std::pair<std::string, Node>> entries = {});

  bool is_null() const;
  bool is_string() const;
  explicit operator bool() const { return !is_null(); }

  // Null reads as empty. Any other value of the wrong kind throws an Error with its line.
  const Node& operator[](std::string_view name) const;  // null when there is no such key
  const std::vector<Node>& items() const;
  const std::vector<Node>& entries() const;
  const std::string& text() const;
  std::vector<std::string> texts() const;
  long integer_or(long fallback) const;
  bool is_true() const;
  bool is_false() const;

  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);
  Node& at(const std::string& name);  // adds a null entry if there is none
  void set(const std::string& name, Node value);
  void erase(std::string_view name);
  void append(Node item);

 private:
  void expect(Kind wanted) const;
  void become(Kind wanted);
};

// The same content and types, whatever the layout.
bool same(const Node& left, const Node& right);

}  // namespace leasekeeper::yaml
