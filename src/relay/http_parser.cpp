#include "relay/http_parser.h"

#include <utility>

#include <boost/beast/http/basic_parser.hpp>

namespace leasekeeper::relay {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

class HttpParser::State {
 public:
  virtual ~State() = default;
  virtual void feed(std::string_view& bytes) = 0;

  Head head;
  std::string* body = nullptr;
  std::string error;
  std::size_t head_size = 0;
  bool too_long = false;
  bool head_done = false;
  bool done = false;
  bool ends_at_close = false;
};

template <bool is_request>
class HttpParser::Beast final : public State, private http::basic_parser<is_request> {
 public:
  explicit Beast(bool has_no_body) {
    this->header_limit(longest_head);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  void feed(std::string_view& bytes) override {
    if (bytes.empty() || done || !error.empty()) return;
    const bool in_head = !head_done;
    this->eager(head_done);
    error_code code;
    const auto used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), code);
    bytes.remove_prefix(used);
    head_done = this->is_header_done();
    done = this->is_done();

    // Beast's own limit leaves out the lines that it has already taken, and it has none for a chunk's header.
    if (in_head) head_size += used;
    const auto waiting = code == http::error::need_more ? bytes.size() : 0;
    too_long = code == http::error::header_limit || (in_head ? head_size : 0) + waiting > longest_head;
    if (too_long) {
      error = "a header is over the limit of " + std::to_string(longest_head) + " bytes";
    } else if (code && code != http::error::need_more) {
      error = code.message();
    }
  }

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, error_code& code) override {
    head.method = method;
    head.target = target;
    if (version != 11) code = http::error::bad_version;
    if (!target.starts_with('/')) code = http::error::bad_target;
  }

  void on_response_impl(int status, Text reason, int, error_code&) override {
    head.status = status;
    head.reason = reason;
  }

  void on_field_impl(http::field field, Text name, Text value, error_code& code) override {
    switch (field) {
      case http::field::transfer_encoding:
        // Passing on one that we do not decode would let the two ends disagree on where the message ends.
        if (!boost::beast::iequals(value, "chunked")) code = http::error::bad_transfer_encoding;
        return;
      case http::field::authorization:
        if (head.authorization.empty()) head.authorization = value;
        return;
      case http::field::expect: head.expects_continue = true; return;
      case http::field::connection:
      case http::field::content_length:
      case http::field::host:
      case http::field::keep_alive:
      case http::field::proxy_connection: return;
      case http::field::content_type: head.content_type = value; break;
      case http::field::accept: head.accept = value; break;
      default: break;
    }
    head.lines.append(name).append(": ").append(value).append("\r\n");
  }

  void on_header_impl(error_code&) override {
    if (const auto length = this->content_length()) head.length = *length;
    head.chunked = this->chunked();
    head.keep_alive = this->keep_alive();
    head.upgrade = this->upgrade();
    ends_at_close = this->need_eof();
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(Text bytes, error_code&) override {
    body->append(bytes);
    return bytes.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, error_code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_finish_impl(error_code&) override {}
};

HttpParser::HttpParser(Kind kind) {
  if (kind == Kind::request) {
    state_ = std::make_unique<Beast<true>>(false);
  } else {
    state_ = std::make_unique<Beast<false>>(kind == Kind::response_to_head);
  }
}

HttpParser::HttpParser(HttpParser&&) noexcept = default;
HttpParser& HttpParser::operator=(HttpParser&&) noexcept = default;
HttpParser::~HttpParser() = default;

bool HttpParser::read_head(std::string_view& bytes) {
  if (!state_->head_done) state_->feed(bytes);
  return state_->head_done && state_->error.empty();
}

bool HttpParser::read_body(std::string_view& bytes, std::string& body) {
  state_->body = &body;
  state_->feed(bytes);
  return done();
}

Head& HttpParser::head() { return state_->head; }
bool HttpParser::done() const { return state_->done && state_->error.empty(); }
bool HttpParser::ends_at_close() const { return state_->ends_at_close; }
const std::string& HttpParser::error() const { return state_->error; }
bool HttpParser::too_long() const { return state_->too_long; }

}  // namespace leasekeeper::relay
