#include "http.h"

#include <exception>
#include <memory>

#include <curl/curl.h>
#include <dlfcn.h>

#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel::http {
namespace {

// Loaded at the first download.
struct Curl {
  template <class Function>
  Function* find(const char* name) const {
    void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (symbol == nullptr) fail("a download needs libcurl.so.4, as in Debian's libcurl4");
    return reinterpret_cast<Function*>(symbol);
  }

  void* library = ::dlopen("libcurl.so.4", RTLD_NOW);
  CURL* (*init)() = find<CURL*()>("curl_easy_init");
  void (*cleanup)(CURL*) = find<void(CURL*)>("curl_easy_cleanup");
  CURLcode (*set)(CURL*, CURLoption,
                  ...) = find<CURLcode(CURL*, CURLoption, ...)>("curl_easy_setopt");
  CURLcode (*info)(CURL*, CURLINFO,
                   ...) = find<CURLcode(CURL*, CURLINFO, ...)>("curl_easy_getinfo");
  CURLcode (*perform)(CURL*) = find<CURLcode(CURL*)>("curl_easy_perform");
  const char* (*describe)(CURLcode) = find<const char*(CURLcode)>("curl_easy_strerror");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

struct Transfer {
  std::int64_t status() const {
    long code = 0;  // NOLINT(google-runtime-int): libcurl's type
    curl().info(handle.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  static std::size_t on_header(char* data, std::size_t, std::size_t size, void* self) {
    const std::string_view line(data, size);
    Headers& headers = static_cast<Transfer*>(self)->headers;
    if (line.starts_with("HTTP/")) headers.erase("content-length");  // that of a redirect
    const std::size_t colon = line.find(':');
    const std::size_t start = line.find_first_not_of(": \t\r\n", colon);
    if (start != std::string_view::npos) {
      headers[lower_case(std::string(line.substr(0, colon)))] =
          line.substr(start, line.find_last_not_of(" \t\r\n") + 1 - start);
    }
    return size;
  }

  static std::size_t on_body(char* data, std::size_t, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    try {
      if (transfer.status() == 200) {
        transfer.take({data, size});
        return size;
      }
    } catch (...) {
      transfer.error = std::current_exception();  // it must not pass through C
    }
    transfer.is_stopped = true;
    return 0;
  }

  const std::function<void(std::string_view)>& take;
  std::unique_ptr<CURL, void (*)(CURL*)> handle{curl().init(), curl().cleanup};
  Headers headers = {};
  std::exception_ptr error = {};
  bool is_stopped = false;
};

}  // namespace

Response get(const std::string& url, const std::string& token,
             const std::function<void(std::string_view)>& take) {
  Transfer transfer{take};
  const auto set = [&](CURLoption option, auto value) {
    const CURLcode code = curl().set(transfer.handle.get(), option, value);
    if (code != CURLE_OK) fail("libcurl 7.85 or newer is needed: {}", curl().describe(code));
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, url.starts_with("http:") ? "http,https" : "https");
  set(CURLOPT_NOBODY, take ? 0L : 1L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_USERAGENT, "reel");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);  // bytes a second
  set(CURLOPT_LOW_SPEED_TIME, 300L);
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* file = std::getenv(variable)) set(CURLOPT_CAINFO, file);
  }
  if (!token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  set(CURLOPT_HEADERFUNCTION, Transfer::on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, Transfer::on_body);
  set(CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = curl().perform(transfer.handle.get());
  if (transfer.error) std::rethrow_exception(transfer.error);
  if (code != CURLE_OK && !transfer.is_stopped) fail("{}", curl().describe(code));
  return {transfer.status(), transfer.headers};
}

}  // namespace reel::http
