#include "daemon/install/publications.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/key_formats.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "registry/manifest.h"

namespace mcphub::install {
namespace {

constexpr size_t max_published_size = 512U << 10U;

std::string publication_key(const store::v1::Publication& one) {
  return fmt::format("{}{}/{}", store::key::publications, one.name(), one.version());
}

/// What the schema asks for, and hosts reject a whole page without.
Result<> check_publishable(const json::Object& server) {
  auto lacks = [](std::string what, std::string hint = {}) {
    return fail(ErrorCode::invalid, "the manifest cannot be published", std::move(what), std::move(hint));
  };
  const std::string name = server.string("name");
  const size_t slash = name.find('/');
  if (slash == std::string::npos || name.size() > 200 || !is_made_of(name.substr(0, slash), ".-") ||
      !is_made_of(name.substr(slash + 1), "._-"))
    return lacks(fmt::format("its name '{}' is not NAMESPACE/NAME, such as com.example/weather", excerpt(name)));
  const auto length =
      std::ranges::count_if(server.string("description"), [](unsigned char byte) { return byte / 64 != 2; });
  if (length == 0 || length > 100) return lacks("its description must have 1 to 100 characters");
  const std::string version = server.string("version");
  if (!is_made_of(version, ".+_-") || version.size() > 255 || version == "latest" ||
      to_lower(version).ends_with(".x") || !is_made_of(version.substr(0, 1), ""))
    return lacks(fmt::format("its version '{}' is not one version, such as 1.2.0", excerpt(version)));
  if (const std::string text = server.text(); mask_keys(text) != text)
    return lacks("it holds what looks like a credential", "make that an input with isSecret");
  return {};
}

}  // namespace

Task<Result<>> Publications::load() {
  auto all = co_await store::read_all<Publication>(store_, store::key::publications);
  if (!all) co_return fail(all.error());
  for (const Publication& one : *all) versions_[{one.name(), one.version()}] = one;
  latest_.clear();
  ++edition_;
  for (const Publication& one : *all) {
    if (!latest_.contains(one.name())) find_latest(one.name());
  }
  co_return Result<>();
}

void Publications::find_latest(const std::string& name) {
  std::optional<registry::Entry> best;
  for (const Publication* one : versions_of(name)) {
    // Whether it is withdrawn is weighed here, and the versions by the entries.
    registry::Entry entry{.version = one->version(), .published = format_time(one->published_ms())};
    const bool is_best_withdrawn = best && versions_.at({name, best->version}).withdrawn();
    if (!best || (one->withdrawn() == is_best_withdrawn ? entry.supersedes(*best) : is_best_withdrawn))
      best = std::move(entry);
  }
  if (best) latest_[name] = best->version;
}

Task<Result<>> Publications::write(Publication one, store::Version version) {
  const std::string key = publication_key(one);
  one.set_updated_ms(unix_millis());
  if (auto done = co_await store_.commit({.conditions = {{key, version}}, .puts = {{key, one.SerializeAsString()}}});
      !done)
    co_return fail(done.error());
  versions_[{one.name(), one.version()}] = one;
  find_latest(one.name());
  ++edition_;
  co_return Result<>();
}

Task<Result<store::v1::Publication>> Publications::publish(std::string text) {
  const auto value = registry::checked_json(text, "the manifest", max_published_size);
  if (!value) co_return fail(value.error());
  const std::string_view inner = json::get(*value, "server");
  Publication one;
  one.set_manifest(json::compact(json::is_object(inner) ? inner : *value));
  const json::Object server(one.manifest());
  if (auto fit = check_publishable(server); !fit) co_return fail(fit.error());
  one.set_name(server.string("name"));
  one.set_version(server.string("version"));
  one.set_published_ms(unix_millis());

  const auto entry = co_await store_.get(publication_key(one));
  if (!entry) co_return fail(entry.error());
  if (*entry) {
    const Publication earlier = store::decode<Publication>(**entry).value_or(one);
    if (json::canonical(earlier.manifest()) != json::canonical(one.manifest()))
      co_return fail(ErrorCode::exists,
                     fmt::format("{}@{} is already published, with other contents", one.name(), one.version()), {},
                     "give this one another version");
    if (!earlier.withdrawn()) co_return earlier;
    one.set_published_ms(earlier.published_ms());
  }
  if (auto done = co_await write(one, *entry ? (*entry)->version : store::absent); !done) co_return fail(done.error());
  co_return one;
}

Task<Result<std::vector<store::v1::Publication>>> Publications::withdraw(std::string name, std::string version,
                                                                         std::string reason) {
  if (reason.size() > 500) co_return fail(ErrorCode::invalid, "the reason is over the limit of 500 bytes");
  std::vector<Publication> chosen;
  for (const Publication* one : versions_of(name)) {
    if (version.empty() || one->version() == version) chosen.push_back(*one);
  }
  if (chosen.empty())
    co_return fail(ErrorCode::not_found,
                   fmt::format("'{}' is not published", excerpt(version.empty() ? name : name + "@" + version)), {},
                   "mcphub registry published lists what is");
  for (Publication& one : chosen) {
    if (one.withdrawn() && reason.empty()) continue;
    one.set_withdrawn(true);
    one.set_reason(reason);
    const auto entry = co_await store_.get(publication_key(one));
    auto done = entry ? co_await write(one, entry->value_or(store::Entry()).version) : fail(entry.error());
    if (!done) co_return fail(done.error());
  }
  co_return chosen;
}

std::vector<const store::v1::Publication*> Publications::versions_of(const std::string& name) const {
  std::vector<const Publication*> found;
  for (auto at = versions_.lower_bound({name, ""}); at != versions_.end() && at->first.first == name; ++at)
    found.push_back(&at->second);
  return found;
}

const store::v1::Publication* Publications::find(const std::string& name, const std::string& version) const {
  const auto found = versions_.find({name, version.empty() && latest_.contains(name) ? latest_.at(name) : version});
  return found == versions_.end() ? nullptr : &found->second;
}

registry::Entry Publications::entry_of(const Publication& one) const {
  return {one.name(),    one.version(),  one.withdrawn() ? "deleted" : "active",
          one.reason(),  is_latest(one), format_time(one.published_ms()),
          one.manifest()};
}

}  // namespace mcphub::install
