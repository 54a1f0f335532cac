#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "common/base/text.h"
#include "daemon/http/exchange.h"

namespace mcphub::http {

/// Beast's parser, writing straight into a `Request` and a string. For this folder's sources only.
class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  static constexpr size_t max_fields = 500;

  Request request;
  std::string body;
  bool is_http_1_0 = false;

 private:
  using View = boost::beast::string_view;
  using Code = boost::beast::error_code;

  void on_request_impl(boost::beast::http::verb, View method, View target, int version, Code&) override {
    request.method = method;
    // A client that takes the hub for a proxy names the whole URL.
    if (constexpr View scheme = "http://"; target.starts_with(scheme))
      target.remove_prefix(std::min(target.find('/', scheme.size()), target.size()));
    request.path = target.substr(0, target.find('?'));
    request.query = target.substr(std::min(request.path.size() + 1, target.size()));
    request.headers.reserve(16);
    is_http_1_0 = version < 11;
  }

  void on_field_impl(boost::beast::http::field, View name, View value, Code& error) override {
    if (header_read_) return;  // Trailers have no say.
    std::string key = to_lower(name);
    for (auto& [known, values] : request.headers) {
      if (known != key) continue;
      values.append(", ").append(value);
      return;
    }
    if (request.headers.size() == max_fields) error = boost::beast::http::error::header_limit;
    request.headers.emplace_back(std::move(key), value);
  }

  void on_header_impl(Code&) override { header_read_ = true; }

  size_t on_body_impl(View bytes, Code&) override {
    body.append(bytes);
    return bytes.size();
  }

  size_t on_chunk_body_impl(uint64_t, View bytes, Code& error) override { return on_body_impl(bytes, error); }
  void on_response_impl(int, View, int, Code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, View, Code&) override {}
  void on_finish_impl(Code&) override {}

  bool header_read_ = false;
};

}  // namespace mcphub::http
