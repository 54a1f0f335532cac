#include "daemon/console/pages.h"

#include <fmt/format.h>
#include <map>
#include "common/base/crypto.h"

namespace mcphub::console {
namespace {

struct Asset {
  Asset(std::string_view name, const char* type)
      : bytes(embedded_file(name)), type(type), tag(fmt::format(R"("{}")", hex(sha256(bytes)).substr(0, 16))) {}

  std::string_view bytes;
  const char* type;
  std::string tag;
};

}  // namespace

http::Headers browser_headers(std::string content_type, std::string cache_control) {
  return {
      {"Content-Type", std::move(content_type)},
      {"Cache-Control", std::move(cache_control)},
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src data: blob:; "
       "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'; trusted-types 'none'"},
      {"X-Frame-Options", "DENY"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"}};
}

void serve_page(http::Exchange& exchange) {
  static const std::map<std::string_view, Asset> assets{
      {"/", {"index.html", "text/html; charset=utf-8"}},
      {"/assets/app.js", {"app.js", "text/javascript; charset=utf-8"}},
      {"/assets/app.css", {"app.css", "text/css; charset=utf-8"}},
      {"/assets/icon.svg", {"icon.svg", "image/svg+xml"}}};
  const http::Request& request = exchange.request();
  const auto found = assets.find(request.path);
  if (found == assets.end()) return exchange.respond(404, browser_headers("text/plain", "no-store"), "Not found.\n");
  if (request.method != "GET" && request.method != "HEAD")
    return exchange.respond(405, {{"Content-Type", "text/plain"}, {"Allow", "GET, HEAD"}},
                            "This is the console. The MCP endpoint is /mcp.\n");
  const Asset& asset = found->second;
  http::Headers headers = browser_headers(asset.type, "no-cache");
  headers.emplace_back("ETag", asset.tag);
  const bool is_known = request.header("if-none-match").value_or("").contains(asset.tag);
  exchange.respond(is_known ? 304 : 200, headers, std::string(is_known ? "" : asset.bytes));
}

}  // namespace mcphub::console
