#include "relay/exchange.h"

#include <fmt/core.h>

#include "base/json.h"
#include "relay/connection.h"

namespace leasekeeper::relay {

Exchange::Exchange(Budget& budget, Connection& client, StreamId stream, Head head)
    : request(std::move(head)),
      upload(budget),
      download(budget),
      client_{&client, stream},
      cost_(budget.fixed, Budget::exchange_cost) {}

void Exchange::wake_client() const {
  if (client_.connection != nullptr) client_.connection->notice(client_.stream);
}

void Exchange::wake_server() const {
  if (server_.connection != nullptr) server_.connection->notice(server_.stream);
}

void Exchange::on_request_data(std::string_view bytes) {
  if (!over()) upload.append(bytes);
  wake_server();
}

void Exchange::on_request_end() {
  upload.ended = true;
  wake_server();
}

void Exchange::on_client_gone() {
  client_ = {};
  download.clear();
}

void Exchange::on_response(Head head) {
  response = std::move(head);
  wake_client();
}

void Exchange::on_response_data(std::string_view bytes) {
  if (!over()) download.append(bytes);
  wake_client();
}

void Exchange::on_response_end() { end_response(); }

void Exchange::end_response() {
  if (over()) return;
  download.ended = true;
  upload.clear();
  on_over();
  wake_client();
  wake_server();
}

void Exchange::cut_off() {
  const bool was_over = over();
  cut = true;
  download.ended = false;
  if (!was_over) on_over();
  wake_client();
  wake_server();
}

void Exchange::reply(int status, std::string_view body, bool retry) {
  response = {.lines = "Content-Type: application/json\r\n", .length = body.size(), .status = status};
  if (retry) response.add("Retry-After", "1");
  if (request.method != "HEAD") download.append(body);
  end_response();
}

// With Retry-After client-go sends the request again by itself, so that is for one which is safe to repeat.
void Exchange::refuse(int status, std::string_view reason, const std::string& message, bool retry) {
  if (over()) return;
  if (response.status != 0) return cut_off();
  reply(
      status,
      fmt::format(
          R"({{"kind":"Status","apiVersion":"v1","metadata":{{}},"status":"Failure","message":{},"reason":"{}","code":{}}})",
          json_quote("leasekeeper: " + message), reason, status),
      retry);
}

}  // namespace leasekeeper::relay
