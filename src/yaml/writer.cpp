#include "yaml/writer.h"

#include <yaml.h>

#include <algorithm>

#include "yaml/error.h"

namespace leasekeeper::yaml {
namespace {

const yaml_char_t* bytes(const std::string& text) {
  return reinterpret_cast<const yaml_char_t*>(text.c_str());
}

yaml_scalar_style_t style_of(Node::Style style) {
  switch (style) {
    case Node::Style::plain: return YAML_PLAIN_SCALAR_STYLE;
    case Node::Style::single_quoted: return YAML_SINGLE_QUOTED_SCALAR_STYLE;
    case Node::Style::double_quoted: return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    case Node::Style::literal: return YAML_LITERAL_SCALAR_STYLE;
  }
  return YAML_ANY_SCALAR_STYLE;
}

// Between brackets libyaml quotes a value with a colon, which would make a string of a time.
bool fits_in_flow(const Node& node) {
  if (node.kind == Node::Kind::scalar) return node.scalar.find(':') == std::string::npos || node.is_string();
  return std::all_of(node.children.begin(), node.children.end(), fits_in_flow);
}

class Writer {
 public:
  explicit Writer(std::string_view line_break) {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    yaml_emitter_set_output(&emitter_, collect, &out_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_break(&emitter_, line_break == "\r\n" ? YAML_CRLN_BREAK : YAML_LN_BREAK);
  }
  Writer(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  // The stream is left unfinished, or a last scalar that ends in blank lines would get a "..." after it.
  std::string document(const Node& root) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    value(root, false);
    emit(yaml_document_end_event_initialize(&event_, 1));
    return std::move(out_);
  }

 private:
  static int collect(void* out, unsigned char* buffer, std::size_t size) {
    static_cast<std::string*>(out)->append(reinterpret_cast<const char*>(buffer), size);
    return 1;
  }

  // libyaml refuses to make an event of text that is not UTF-8, which can only have come from a flag.
  void emit(int initialised) {
    if (initialised == 0) throw Error(0, "cannot write YAML: a value is not UTF-8 text");
    if (yaml_emitter_emit(&emitter_, &event_) == 0) throw Error(0, "cannot write YAML");
  }

  void scalar(const std::string& text, Node::Style style, const yaml_char_t* tag) {
    const int untagged = tag == nullptr ? 1 : 0;
    emit(yaml_scalar_event_initialize(&event_, nullptr, tag, bytes(text), static_cast<int>(text.size()),
                                      untagged, untagged, style_of(style)));
  }

  void value(const Node& node, bool in_flow) {
    const yaml_char_t* tag = node.tag.empty() ? nullptr : bytes(node.tag);
    const int untagged = tag == nullptr ? 1 : 0;
    const bool flow = in_flow || (node.flow && fits_in_flow(node));
    if (node.kind == Node::Kind::scalar) {
      // Between brackets an empty scalar would be written '', which is a string.
      scalar(in_flow && node.is_null() && node.scalar.empty() ? "null" : node.scalar, node.style, tag);
    } else if (node.kind == Node::Kind::sequence) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, tag, untagged,
                                                flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
      for (const auto& item : node.children) value(item, flow);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, tag, untagged,
                                               flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
      for (const auto& entry : node.children) {
        scalar(entry.key, entry.key_style, nullptr);
        value(entry, flow);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string write_yaml(const Node& node, std::string_view line_break) {
  return Writer(line_break).document(node);
}

std::string_view line_break_of(std::string_view text) {
  return text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n";
}

}  // namespace leasekeeper::yaml
