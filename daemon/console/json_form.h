#pragma once

#include <google/protobuf/message.h>
#include "common/base/result.h"
#include "daemon/http/exchange.h"

/// Messages and errors as the JSON API has them.
namespace mcphub::console {

/// With the fields that are empty, so that a page need not know the defaults.
std::string write_json(const google::protobuf::Message& message);

/// `body` is a JSON object.
Result<> read_json(std::string body, google::protobuf::Message& into);

/// `{"error":...}`
std::string write_error(const Error& error);

void respond_json(http::Exchange& exchange, std::string body, const http::Headers& more = {}, int status = 200);

/// With the status that goes with the error's code, unless one is given.
void respond_error(http::Exchange& exchange, const Error& error, int status = 0, const http::Headers& more = {});

/// The body if it is a JSON object, or `{}` if there is none. Otherwise the request has been answered.
Task<std::optional<std::string>> read_json_body(http::Exchange& exchange, size_t limit);

}  // namespace mcphub::console
