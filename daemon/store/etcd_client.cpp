#include "daemon/store/etcd_client.h"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>

#include "common/base/crypto.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "daemon/store/records.h"

namespace mcphub::store {
namespace {

/// Enough for an election.
constexpr Duration etcd_patience = 5s;
/// For one member, if another could be asked instead.
constexpr Duration member_patience = 2s;
constexpr size_t max_etcd_response = 1U << 30U;
constexpr std::string_view login_method = "auth/authenticate";
/// A stored value is its expiry time, big-endian, and then the record.
constexpr size_t expiry_size = 8;

}  // namespace

struct EtcdClient::Refusal {
  enum Kind { not_taken, unanswered, wants_login, final };
  Kind kind;
  std::string why;
};

int64_t etcd_number(std::string_view value) {
  return json::as_integer(json::is_string(value) ? value.substr(1, value.size() - 2) : value).value_or(0);
}

Result<EtcdClient> EtcdClient::of(const HubSettings& settings) {
  for (const std::string& text : settings.etcd) {
    const net::Url url = *net::parse_url(text);
    if (!url.is_secure() && !url.is_loopback() && settings.etcd_insecure == HubSettings::Insecure::off)
      return fail(ErrorCode::invalid, fmt::format("{} is not reached by https", text),
                  "whoever can change what crosses that network controls the hub",
                  "give etcd a certificate, or if the network is trusted add --set etcd-insecure=on");
  }
  if (settings.etcd_cert.empty() != settings.etcd_key.empty())
    return fail(ErrorCode::invalid, "etcd-cert and etcd-key go together");
  if (settings.etcd_user.empty() != settings.etcd_password_file.empty())
    return fail(ErrorCode::invalid, "etcd-user and etcd-password-file go together");
  const auto ca = settings.etcd_ca.empty() ? "" : read_file(settings.etcd_ca);
  const auto password = settings.etcd_user.empty() ? "" : read_file(settings.etcd_password_file);
  if (!ca || !password) return fail(ca ? password.error() : ca.error());

  EtcdClient client;
  client.urls_ = settings.etcd;
  client.prefix_ = settings.etcd_prefix;
  client.path_ = {.ca = *ca, .proxy = "none", .certificate_file = settings.etcd_cert, .key_file = settings.etcd_key};
  const std::string_view line = without_bom(*password);
  if (!settings.etcd_user.empty())
    client.login_ = json::Object{{"name", json::quote(settings.etcd_user)},
                                 {"password", json::quote(line.substr(0, line.find_first_of("\r\n")))}}
                        .text();
  return client;
}

std::unique_ptr<net::Transfer> EtcdClient::begin(std::string_view method, std::string body) const {
  // With the second header, a member that has no leader refuses at once, and ends its streams.
  net::Headers headers{{"Content-Type", "application/json"}, {"Grpc-Metadata-Hasleader", "true"}};
  if (!token_.empty() && method != login_method) headers.emplace_back("Authorization", token_);
  return std::make_unique<net::Transfer>(
      net::Request{"POST", *net::parse_url(fmt::format("{}/v3/{}", urls_[member_], method)), std::move(headers),
                   std::make_shared<std::string>(std::move(body)), path_, false});
}

Task<std::expected<std::string, EtcdClient::Refusal>> EtcdClient::attempt(std::string_view method, std::string body,
                                                                          Repeat repeat, std::stop_token stop) {
  const std::string& url = urls_[member_];
  const auto transfer = begin(method, std::move(body));
  const Duration patience = repeat == Repeat::safe && urls_.size() > 1 ? member_patience : etcd_patience;
  const auto status = co_await transfer->status(stop, Clock::now() + patience);
  auto text = status ? co_await transfer->read_all(max_etcd_response, stop, Clock::now() + 30s) : fail(status.error());
  if (!text)
    co_return std::unexpected(Refusal{transfer->was_sent() ? Refusal::unanswered : Refusal::not_taken,
                                      fmt::format("{}: {}", url, text.error().text())});
  const std::string_view response = json::check(*text) ? "" : trim(*text);
  const std::string_view error = json::get(response, "error");
  if (*status == 200 && json::is_object(response) && error.empty()) co_return std::move(*text);

  std::string why = json::as_string(json::is_object(error) ? json::get(error, "message") : error).value_or("");
  if (why.empty()) why = fmt::format("status {}: {}", *status, *text);
  const bool wants_login =
      why.contains("invalid auth token") || why.contains("user name is empty") || why.contains("auth store is old");
  const bool is_not_taken = why.contains("no leader") || why.contains("too many requests");
  const bool is_passing = *status >= 502 || *status == 408 || why.contains("timed out") ||
                          why.contains("leader changed") || why.contains("server stopped");
  co_return std::unexpected(Refusal{wants_login    ? Refusal::wants_login
                                    : is_not_taken ? Refusal::not_taken
                                    : is_passing   ? Refusal::unanswered
                                                   : Refusal::final,
                                    fmt::format("{}: {}", url, excerpt(why))});
}

Task<Result<std::string>> EtcdClient::ask(std::string method, std::string body, Repeat repeat, std::stop_token stop) {
  const TimePoint deadline = Clock::now() + etcd_patience;
  bool logs_in = token_.empty() && !login_.empty() && method != login_method;
  for (size_t tries = 1;; ++tries) {
    if (logs_in) {
      auto login = co_await ask(std::string(login_method), login_, Repeat::safe, stop);
      if (!login) co_return login;
      token_ = excerpt(json::as_string(json::get(*login, "token")).value_or(""), 16384);
    }
    const size_t member = member_;
    auto response = co_await attempt(method, body, repeat, stop);
    if (response) co_return std::move(*response);
    const auto& [kind, why] = response.error();
    logs_in = kind == Refusal::wants_login;
    if (kind == Refusal::final || (logs_in && (login_.empty() || method == login_method)))
      co_return fail(ErrorCode::failed, "etcd refused the request", why,
                     logs_in ? "set etcd-user and etcd-password-file" : "");
    if (!logs_in && member_ == member) member_ = (member + 1) % urls_.size();
    if (kind == Refusal::unanswered && repeat == Repeat::unsafe)
      co_return fail(ErrorCode::unavailable, "etcd did not answer, and may or may not have made the change", why);
    if (stop.stop_requested() || (Clock::now() >= deadline && tries >= urls_.size()))
      co_return fail(ErrorCode::unavailable, "etcd is out of reach", why,
                     why.contains("certificate") ? "check etcd-ca, etcd-cert and etcd-key" : "");
    if (tries % urls_.size() == 0) co_await sleep_for(100ms, stop);
  }
}

/// Gives whether there is more.
Task<Result<bool>> EtcdClient::read_page(std::string request, Page& into, std::stop_token stop) {
  const auto text = co_await ask("kv/range", std::move(request), Repeat::safe, std::move(stop));
  if (!text) co_return fail(text.error());
  auto decode_all = [&] {
    const json::Object response(trim(*text));
    if (into.revision == absent) into.revision = etcd_number(json::get(response.get("header"), "revision"));
    for (const std::string_view pair : json::elements(response.get("kvs"))) into.entries.push_back(decode_entry(pair));
    return response.get("more") == "true";
  };
  co_return text->size() > 64U << 10U ? co_await offload(decode_all) : decode_all();
}

Task<Result<EtcdClient::Page>> EtcdClient::get(std::string key, std::stop_token stop) {
  Page page;
  const auto read = co_await read_page(json::Object{{"key", encode_key(key)}}.text(), page, std::move(stop));
  if (!read) co_return fail(read.error());
  co_return page;
}

Task<Result<EtcdClient::Page>> EtcdClient::scan(std::string prefix, Version revision, std::stop_token stop) {
  const bool has_large_values = prefix.empty() || prefix.starts_with(key::blobs) || prefix.starts_with(key::once);
  Page page{.revision = revision};
  for (std::string from = prefix;; from = page.entries.back().key + '\0') {
    const json::Object request{{"key", encode_key(from)},
                               {"range_end", encode_end_of(prefix)},
                               {"limit", has_large_values ? "128" : "2048"},
                               {"revision", std::to_string(page.revision)}};
    const auto has_more = co_await read_page(request.text(), page, stop);
    if (!has_more) co_return fail(has_more.error());
    if (!*has_more || page.entries.empty()) co_return page;
  }
}

std::string EtcdClient::encode_key(std::string_view key) const {
  return json::quote(base64(prefix_ + std::string(key)));
}

std::string EtcdClient::encode_end_of(std::string_view prefix) const {
  std::string end = prefix_ + std::string(prefix);
  ++end.back();
  return json::quote(base64(end));
}

std::string EtcdClient::encode_value(std::string_view value, int64_t expires_ms) {
  std::string packed(expiry_size, '\0');
  boost::endian::store_big_s64(reinterpret_cast<unsigned char*>(packed.data()), expires_ms);
  return json::quote(base64(packed.append(value)));
}

Entry EtcdClient::decode_entry(std::string_view pair) const {
  auto bytes_of = [&](std::string_view name) {
    return decode_base64(json::as_string(json::get(pair, name)).value_or("")).value_or("");
  };
  Entry entry{bytes_of("key").erase(0, prefix_.size()), bytes_of("value"),
              static_cast<Version>(etcd_number(json::get(pair, "mod_revision")))};
  if (entry.value.size() >= expiry_size)
    entry.expires_ms = boost::endian::load_big_s64(reinterpret_cast<const unsigned char*>(entry.value.data()));
  entry.value.erase(0, expiry_size);
  return entry;
}

}  // namespace mcphub::store
