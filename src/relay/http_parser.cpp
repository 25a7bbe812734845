#include "relay/http_parser.h"

#include <fmt/core.h>

#include <utility>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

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
  bool keeps_alive = false;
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

  void on_response_impl(int status, Text, int, error_code&) override { head.status = status; }

  void on_field_impl(http::field field, Text name, Text value, error_code& code) override {
    if (head_done) return;  // a trailer
    // Passing on one that we do not decode would let the two ends disagree on where the message ends.
    if (field == http::field::transfer_encoding && !boost::beast::iequals(value, "chunked"))
      code = http::error::bad_transfer_encoding;
    if (field == http::field::upgrade) head.upgrade = value;
    head.add(name, value);
  }

  void on_header_impl(error_code&) override {
    if (!this->upgrade()) head.upgrade.clear();
    keeps_alive = this->keep_alive();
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
bool HttpParser::keeps_alive() const { return state_->keeps_alive; }
bool HttpParser::ends_at_close() const { return state_->ends_at_close; }
const std::string& HttpParser::error() const { return state_->error; }
bool HttpParser::too_long() const { return state_->too_long; }

std::string_view reason_phrase(int status) { return http::obsolete_reason(http::int_to_status(status)); }

void end_head(std::string& out, const Head& head, bool chunked) {
  out += head.lines;
  if (!head.upgrade.empty()) out += "Connection: Upgrade\r\nUpgrade: " + head.upgrade + "\r\n";
  if (chunked) out += "Transfer-Encoding: chunked\r\n";
  if (head.length) out += fmt::format("Content-Length: {}\r\n", *head.length);
  out += "\r\n";
}

bool move_body(Body& body, std::string& out, bool chunked) {
  if (const auto size = std::min<std::size_t>(body.size(), 64 << 10); size > 0) {
    if (chunked) out += fmt::format("{:x}\r\n", size);
    body.move_to(out, size);
    if (chunked) out += "\r\n";
  }
  const bool last = body.ended && body.empty();
  if (last && chunked) out += "0\r\n\r\n";
  return last;
}

}  // namespace leasekeeper::relay
