#include "daemon/console/json_form.h"

#include <fmt/format.h>
#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/util/json_util.h>
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "daemon/console/pages.h"

namespace mcphub::console {
namespace {

std::pair<const char*, int> code_and_status(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid: return {"invalid", 400};
    case ErrorCode::unauthenticated: return {"unauthenticated", 401};
    case ErrorCode::denied: return {"denied", 403};
    case ErrorCode::not_found: return {"not-found", 404};
    case ErrorCode::exists: return {"exists", 409};
    case ErrorCode::conflict: return {"conflict", 409};
    case ErrorCode::needs_login: return {"needs-login", 422};
    case ErrorCode::cancelled: return {"cancelled", 499};
    case ErrorCode::unavailable: return {"unavailable", 503};
    case ErrorCode::failed: break;
  }
  return {"failed", 422};
}

}  // namespace

std::string write_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string text;
  return google::protobuf::util::MessageToJsonString(message, &text, options).ok() ? text : "{}";
}

Result<> read_json(std::string body, google::protobuf::Message& into) {
  // The standard form of a mask has room only for the names of fields, and a setting's key may be any tool's name.
  const auto* field = into.GetDescriptor()->FindFieldByName("update_mask");
  std::string mask;
  if (field != nullptr && json::is_object(json::get(body, field->json_name()))) {
    json::Object rest(body);
    mask = rest.take(field->json_name());
    body = rest.text();
  }
  auto refuse = [&](std::string_view why) {
    return fail(ErrorCode::invalid, "the request is not a valid " + into.GetTypeName(), excerpt(why, 300));
  };
  if (const auto status = google::protobuf::util::JsonStringToMessage(body, &into); !status.ok())
    return refuse(std::string(status.message()));
  if (mask.empty()) return {};
  if (!json::is_array(json::get(mask, "paths"))) return refuse("updateMask has no list of paths");
  auto& paths = dynamic_cast<google::protobuf::FieldMask&>(*into.GetReflection()->MutableMessage(&into, field));
  for (const std::string_view path : json::elements(json::get(mask, "paths"))) {
    if (!json::is_string(path)) return refuse("a path of updateMask is not a string");
    paths.add_paths(*json::as_string(path));
  }
  return {};
}

std::string write_error(const Error& error) {
  const json::Object details{{"code", json::quote(code_and_status(error.code).first)},
                             {"message", json::quote(error.message)},
                             {"cause", json::quote(error.cause)},
                             {"hint", json::quote(error.hint)}};
  return json::Object{{"error", details.text()}}.text();
}

void respond_json(http::Exchange& exchange, std::string body, const http::Headers& more, int status) {
  http::Headers headers = browser_headers("application/json", "no-store");
  headers.insert(headers.end(), more.begin(), more.end());
  if (status == 401) headers.emplace_back("WWW-Authenticate", R"(Bearer realm="mcphub")");
  exchange.respond(status, headers, std::move(body));
}

void respond_error(http::Exchange& exchange, const Error& error, int status, const http::Headers& more) {
  respond_json(exchange, write_error(error), more, status != 0 ? status : code_and_status(error.code).second);
}

Task<std::optional<std::string>> read_json_body(http::Exchange& exchange, size_t limit) {
  auto refuse = [&](int status, std::string message, std::string cause = {}) {
    respond_error(exchange, {ErrorCode::invalid, std::move(message), std::move(cause)}, status);
    return std::nullopt;
  };
  // No form of another site can send this type.
  if (!exchange.request().has_json()) co_return refuse(415, "the Content-Type must be application/json");
  const auto body = co_await exchange.read_body(limit);
  if (!body && body.error() == http::Exchange::BodyError::too_large)
    co_return refuse(413, "the body is over the limit of " + format_size(limit));
  if (!body) co_return refuse(400, "the body was cut short, or its chunks are malformed");
  const std::string_view text = trim(without_bom(*body));
  if (text.empty()) co_return "{}";
  if (const auto flaw = json::check(text, {.max_depth = 32, .unique_keys = true}))
    co_return refuse(400, "the body is not valid JSON", flaw->message);
  if (!json::is_object(text)) co_return refuse(400, "the body is not a JSON object");
  co_return std::string(text);
}

}  // namespace mcphub::console
