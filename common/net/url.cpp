#include "common/net/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <memory>
#include "common/base/text.h"
#include "common/process/net_grant.h"

namespace mcphub::net {
namespace {

Result<Url> follow(std::initializer_list<const std::string*> steps) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  for (const std::string* step : steps) {
    const CURLUcode code =
        step->contains('\0') ? CURLUE_MALFORMED_INPUT : curl_url_set(url.get(), CURLUPART_URL, step->c_str(), 0);
    if (code != CURLUE_OK) {
      return fail(ErrorCode::invalid, "the URL is not valid", curl_url_strerror(code),
                  "write it in full, as in https://example.com/mcp");
    }
  }
  auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* bytes = nullptr;
    curl_url_get(url.get(), which, &bytes, flags);
    std::string text = bytes != nullptr ? bytes : "";
    curl_free(bytes);
    return text;
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return fail(ErrorCode::invalid, "the URL is neither http nor https");
  const std::string host = to_lower(part(CURLUPART_HOST));
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return Url{part(CURLUPART_URL), host, scheme + "://" + host + (port.empty() ? "" : ":" + port)};
}

}  // namespace

bool Url::is_loopback() const {
  in_addr address{};
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

Addresses addresses_of(const Url& url, int flags) {
  const std::string host = url.host.starts_with('[') ? url.host.substr(1, url.host.size() - 2) : url.host;
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  return {getaddrinfo(host.c_str(), nullptr, &hints, &found) == 0 ? found : nullptr, freeaddrinfo};
}

bool Url::is_plainly_private() const {
  const Addresses numeric = addresses_of(*this, AI_NUMERICHOST);
  return is_loopback() || (numeric && !process::is_public(*numeric->ai_addr));
}

Result<Url> parse_url(const std::string& text) {
  return follow({&text});
}

Result<Url> resolve_url(const Url& base, const std::string& reference) {
  return follow({&base.text, &reference});
}

std::string percent_encode(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, text.begin(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

std::string Url::path() const {
  const size_t start = text.find('/', text.find("://") + 3);
  return start == std::string::npos ? "/" : text.substr(start, text.find_first_of("?#") - start);
}

}  // namespace mcphub::net
