#include <fmt/format.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/net/url.h"
#include "registry/plan/draft.h"

namespace mcphub::registry {
namespace {

void plan_headers(Draft& draft, store::v1::Remote& remote) {
  auto& own = *draft.plan.server.mutable_origin()->mutable_headers();
  for (const Input& header : draft.option.headers) {
    auto given =
        std::ranges::find_if(own, [&](const auto& other) { return equal_ignoring_case(other.name(), header.name); });
    if (given != own.end()) {
      if (header.secret || std::ranges::any_of(header.variables, &Input::secret))
        given->set_value(draft.hide(header.name, given->value()));
      continue;
    }
    // People paste the token alone as often as they write its scheme before it.
    std::string scheme;
    if (equal_ignoring_case(header.name, "authorization") && header.value.empty()) {
      for (auto& input : *draft.plan.server.mutable_origin()->mutable_inputs()) {
        if (input_key(input.key()) != "authorization") continue;
        const size_t space = input.value().find(' ');
        scheme = space == std::string::npos ? "Bearer " : "";
        if (space != std::string::npos && !uses_secret(input.value()))
          input.set_value(input.value().substr(0, space + 1) +
                          draft.hide(header.name, input.value().substr(space + 1)));
      }
    }
    if (auto value = draft.fill_one(header)) {
      auto& entry = *remote.add_headers();
      entry.set_name(header.name);
      entry.set_value(scheme + *value);
    }
  }
  remote.mutable_headers()->MergeFrom(own);
}

const Input* find_field(const Option& option, const std::function<bool(const Input&)>& matches) {
  for (const auto* fields : {&option.arguments, &option.runtime_arguments, &option.environment}) {
    for (const Input& field : *fields) {
      if (matches(field)) return &field;
      if (auto variable = std::ranges::find_if(field.variables, matches); variable != field.variables.end())
        return &*variable;
    }
  }
  return nullptr;
}

const std::string& name_of(const Input& field) {
  return field.name.empty() ? field.hint : field.name;
}

const std::string& preset_of(const Input& field) {
  return field.value.empty() ? field.default_value : field.value;
}

}  // namespace

void plan_remote(Draft& draft) {
  store::v1::Remote& remote = *draft.plan.server.mutable_remote();
  if (draft.option.identifier.empty()) return draft.refuse("its remote has no URL");
  const auto text = draft.fill_one(draft.option.url);
  plan_headers(draft, remote);
  if (!text) return;
  remote.set_url(*text);
  if (uses_secret(*text)) return;
  const auto url = net::parse_url(shown(*text));
  if (!url) return draft.refuse(url.error().text());
  if (!url->is_secure() && !url->is_loopback())
    draft.plan.warnings.emplace_back(
        "it is reached without TLS, so calls and credentials cross the network in the clear");
  if (url->is_loopback() && !draft.was_typed(*text)) draft.plan.warnings.emplace_back("its URL leads to this machine");
}

std::string plan_listener(Draft& draft) {
  const Option& option = draft.option;
  const std::string& url = option.url.value;
  constexpr std::string_view scheme = "http://";
  const std::string authority =
      url.starts_with(scheme) ? url.substr(scheme.size(), url.find('/', scheme.size()) - scheme.size()) : "";
  const std::string host = authority.substr(0, authority.find(':'));
  std::string port = authority.substr(std::min(host.size() + 1, authority.size()));
  const bool in_container = option.kind == "oci";
  if (port.empty() || (host != "localhost" && host != "127.0.0.1" && host != "0.0.0.0" && !host.starts_with('{'))) {
    draft.refuse(fmt::format("it is to be reached at {}, which is no HTTP port of this machine", excerpt(url)));
    return {};
  }
  if (host.starts_with('{')) draft.supply(host.substr(1, host.size() - 2), in_container ? "0.0.0.0" : "127.0.0.1");

  // Each instance needs a port of its own, so the hub chooses one wherever the package can be told.
  const Input* field = find_field(option, [&](const Input& other) {
    if (port.starts_with('{')) return input_key(name_of(other)) == input_key(port.substr(1, port.size() - 2));
    return input_key(name_of(other)).contains("port") && preset_of(other) == port;
  });
  if (in_container && port.starts_with('{') && field != nullptr) {
    port = parse_count(preset_of(*field)) ? preset_of(*field) : "8080";
    draft.supply(name_of(*field), port);
  } else if (!in_container && field != nullptr) {
    port = placeholder::port;
    draft.supply(name_of(*field), port);
  }
  if (port != placeholder::port && parse_count(port).value_or(UINT32_MAX) > UINT16_MAX)
    draft.refuse(fmt::format("its URL {} names a port that nothing sets", excerpt(url)));

  store::v1::Remote& listener = *draft.plan.server.mutable_listener();
  Input path = option.url;
  path.value = "/" + url.substr(std::min(scheme.size() + authority.size() + 1, url.size()));
  listener.set_url(fmt::format("http://{}:{}{}", host == "localhost" && !in_container ? host : "127.0.0.1",
                               in_container ? placeholder::port : port, draft.fill_one(path).value_or("/")));
  plan_headers(draft, listener);
  if (!listener.url().contains(placeholder::port))
    draft.plan.server.mutable_settings()->insert({"instances", "shared"});
  draft.plan.warnings.emplace_back("it listens on a port, where other programs can reach it without the hub");
  return port;
}

}  // namespace mcphub::registry
