#include "support/http.h"

#include <curl/curl.h>

#include <memory>

namespace leasekeeper::support {
namespace {

struct Transfer {
  const Request& request;
  Response response;
};

std::size_t receive(char* data, std::size_t, std::size_t size, Transfer* transfer) {
  std::string& body = transfer->response.body;
  body.append(data, size);
  if (const auto& on_line = transfer->request.on_each_line) {
    for (auto end = body.find('\n'); end != body.npos; end = body.find('\n')) {
      on_line(std::string_view(body).substr(0, end));
      body.erase(0, end + 1);
    }
  }
  return size;
}

int progress(Transfer* transfer, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return transfer->request.give_up && transfer->request.give_up() ? 1 : 0;
}

}  // namespace

Response fetch(const Request& request) {
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* const curl = handle.get();
  curl_easy_reset(curl);

  curl_slist* headers = nullptr;
  for (const auto& header : request.headers) headers = curl_slist_append(headers, header.c_str());
  Transfer transfer{request};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (!request.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  if (!request.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, request.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1ms));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode result = curl_easy_perform(curl);
  curl_slist_free_all(headers);
  if (result != CURLE_OK) return {.body = curl_easy_strerror(result)};
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  return transfer.response;
}

}  // namespace leasekeeper::support
