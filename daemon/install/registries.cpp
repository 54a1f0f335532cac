#include "daemon/install/registries.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/naming.h"
#include "common/net/url.h"
#include "daemon/store/records.h"
#include "registry/catalog.h"
#include "registry/search/client.h"

namespace mcphub::install {
namespace {

constexpr Duration refresh_interval = 1h;
constexpr Duration retry_interval = 1min;

Error no_such_registry(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("there is no registry named '{}'", excerpt(name)),
          {},
          "mcphub registry list lists them"};
}

std::string copy_age(const registry::SyncState& state) {
  if (state.synced_ms == 0) return state.servers == 0 ? "there is no copy of it yet" : "its copy is incomplete";
  return fmt::format("its copy is {} old", format_age(Duration(unix_millis() - state.synced_ms)));
}

/// One source's answer about one server.
struct Inquiry {
  Registries::Source source;
  Result<std::optional<registry::Entry>> answer;
};

Task<> inquire(Inquiry& inquiry, std::string name, std::string version, std::stop_token stop) {
  inquiry.answer =
      co_await registry::fetch_entry(inquiry.source.state.url, std::move(name), std::move(version), std::move(stop));
}

}  // namespace

struct Registries::Run {
  Listeners<const std::string&> progress;
  std::stop_source stop;
  std::optional<Result<>> result;
  Signal ended;
};

std::string Registries::Source::warning() const {
  if (state.error.empty()) return {};
  return fmt::format("the registry '{}' could not be synced, and {}: {}", name, copy_age(state), state.error);
}

Task<Result<std::vector<Registries::Source>>> Registries::list(std::string name) {
  auto records = co_await store::read_all<store::v1::Registry>(store_, store::key::registries);
  if (!records) co_return fail(records.error());
  std::vector<Source> sources;
  for (const store::v1::Registry& record : *records) {
    if (!name.empty() && record.name() != name) continue;
    auto state = co_await offload([&] { return index_.state(record.name(), registry::base_url(record.url())); });
    if (!state) co_return fail(state.error());
    sources.push_back({record.name(), std::move(*state)});
  }
  if (sources.empty() && !name.empty()) co_return fail(no_such_registry(name));
  co_return sources;
}

Result<> Registries::check(const std::string& name, const std::string& url) {
  if (!mcp::check_server_name(name) || name == registry::catalog_source)
    return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a registry's name", excerpt(name)),
                "a name is lower-case letters, digits and '-', and not catalog");
  const auto parsed = net::parse_url(url);
  if (!parsed) return fail(parsed.error());
  if (url.find_first_of("?#") != std::string::npos) return fail(ErrorCode::invalid, "a registry's URL has no query");
  if (!parsed->is_secure() && !parsed->is_loopback())
    return fail(ErrorCode::invalid, "a registry has to be reached by https", "what it lists is run on this machine");
  return {};
}

Task<Result<>> Registries::add(std::string name, std::string url) {
  if (auto checked = check(name, url); !checked) co_return checked;
  store::v1::Registry record;
  record.set_name(name);
  record.set_url(registry::base_url(url));
  const std::string key = store::key::registries + name;
  auto done =
      co_await store_.commit({.conditions = {{key, store::absent}}, .puts = {{key, record.SerializeAsString()}}});
  if (done) co_return co_await offload([&] { return index_.forget(name); });
  if (done.error().code != ErrorCode::conflict) co_return fail(done.error());
  co_return fail(ErrorCode::exists, fmt::format("a registry named '{}' already exists", name), {},
                 fmt::format("run mcphub registry remove {} first", name));
}

Task<Result<>> Registries::remove(std::string name) {
  if (auto known = co_await list(name); !known || name.empty())
    co_return fail(known ? no_such_registry(name) : known.error());
  if (auto done = co_await store_.commit({.deletes = {store::key::registries + name}}); !done)
    co_return fail(done.error());
  co_return co_await forget(name);
}

Task<Result<>> Registries::forget(std::string name) {
  co_await cancel(name);
  co_return co_await offload([&] { return index_.forget(name); });
}

std::shared_ptr<Registries::Run> Registries::begin(const Source& source, bool full) {
  auto [entry, is_new] = runs_.try_emplace(source.name, std::make_shared<Run>());
  if (stopped_) entry->second->stop.request_stop();
  if (is_new) spawn(run(source, full, entry->second));
  return entry->second;
}

Task<> Registries::run(Source source, bool full, std::shared_ptr<Run> run) {
  auto progress = [&](const std::string& text, bool /*transient*/) { run->progress.notify(text); };
  run->result = co_await registry::sync(index_, source.name, source.state.url, full, progress, run->stop.get_token());
  log::info("registry.synced", {{"registry", source.name}, {"error", *run->result ? "" : run->result->error().text()}});
  runs_.erase(source.name);
  run->ended.notify();
}

Task<Result<>> Registries::sync(Source source, bool full, registry::Progress progress, std::stop_token stop) {
  // One that is running may be incremental.
  if (full) co_await cancel(source.name);
  const auto run = begin(source, full);
  const Subscription reports = run->progress.add([&](std::string text) { progress(std::move(text), true); });
  while (!run->result && co_await run->ended.wait(never, stop)) {
  }
  co_return run->result.value_or(fail(ErrorCode::cancelled, "the wait for the sync was cancelled"));
}

Task<> Registries::prepare(registry::Progress progress, std::stop_token stop) {
  const std::vector<Source> sources = (co_await list()).value_or(std::vector<Source>());
  std::vector<std::shared_ptr<Run>> awaited;
  std::vector<Subscription> reports;
  for (const Source& source : sources) {
    const Duration age(unix_millis() - source.state.attempted_ms);
    if (age < (source.state.error.empty() ? refresh_interval : retry_interval)) continue;
    const auto run = begin(source, false);
    if (source.state.attempted_ms != 0) continue;
    awaited.push_back(run);
    reports.push_back(run->progress.add([&](std::string text) { progress(std::move(text), true); }));
  }
  for (const auto& run : awaited) {
    while (!run->result && co_await run->ended.wait(never, stop)) {
    }
  }
}

Task<Result<std::vector<registry::Hit>>> Registries::search(std::string query, size_t limit) {
  if (const uint64_t edition = own_.edition(); edition != own_indexed_) {
    std::vector<registry::Entry> entries;
    for (const auto& [key, one] : own_.versions()) {
      if (own_.is_latest(one) && !one.withdrawn()) entries.push_back(own_.entry_of(one));
    }
    const auto indexed = co_await offload([&, source = std::string(own_source)]() -> Result<> {
      const int64_t generation = unix_millis();
      if (auto merged = index_.merge(source, entries, generation); !merged) return fail(merged.error());
      return index_.prune(source, generation);
    });
    if (!indexed) co_return fail(indexed.error());
    own_indexed_ = edition;
  }
  co_return co_await offload([&] { return index_.search(query, limit); });
}

Task<Result<Registries::Listed>> Registries::look_up(std::string name, std::string version, std::string source,
                                                     std::stop_token stop, std::optional<Urls> urls) {
  if (source == own_source || (source.empty() && own_.find(name, {}) != nullptr)) {
    if (const auto* one = own_.find(name, version)) co_return Listed{{std::string(own_source), own_.entry_of(*one)}};
    co_return fail(ErrorCode::not_found,
                   fmt::format("the hub's own registry does not have '{}'",
                               excerpt(version.empty() ? name : name + "@" + version)),
                   {}, "mcphub registry published lists what it has");
  }
  Result<std::vector<Source>> sources = urls ? std::vector<Source>() : co_await list(source);
  for (const auto& [one, url] : urls.value_or(Urls())) {
    if (source.empty() || source == one) sources->push_back({one, {.url = registry::base_url(url)}});
  }
  auto copies = co_await offload([&] { return index_.find(name); });
  if (!sources || !copies) co_return fail(sources ? copies.error() : sources.error());
  auto copy_in = [&](const Source& one) { return std::ranges::find(*copies, one.name, &registry::Hit::source); };
  // A name that a team's registry is known to have is no other's business.
  if (std::ranges::any_of(*sources, [&](const Source& one) { return copy_in(one) != copies->end(); }))
    std::erase_if(*sources, [&](const Source& one) { return copy_in(one) == copies->end(); });

  std::vector<Inquiry> inquiries(sources->begin(), sources->end());
  std::vector<Task<>> tasks;
  tasks.reserve(inquiries.size());
  for (Inquiry& inquiry : inquiries)
    tasks.push_back(inquire(inquiry, name, version.empty() ? "latest" : version, stop));
  co_await run_all(std::move(tasks));

  std::optional<registry::Hit> found;
  std::vector<std::string> warnings;
  for (auto& [one, answer] : inquiries) {
    const auto copy = copy_in(one);
    const bool copy_fits = copy != copies->end() && (version.empty() || version == copy->entry.version);
    if (!answer) {
      warnings.push_back(fmt::format("the registry '{}' could not be asked, and {}: {}", one.name, copy_age(one.state),
                                     answer.error().text()));
    }
    std::optional<registry::Entry> entry = answer.value_or(std::nullopt);
    if (!entry && copy_fits && (!answer || copy->entry.is_withdrawn())) entry = copy->entry;
    if (!entry) continue;
    if (found && json::canonical(found->entry.manifest) != json::canonical(entry->manifest)) {
      co_return fail(ErrorCode::failed,
                     fmt::format("the registries '{}' and '{}' both have it, and differ", found->source, one.name), {},
                     "choose one with --registry NAME");
    }
    if (!found || entry->is_withdrawn()) found = {one.name, std::move(*entry)};
  }
  if (found) co_return Listed{std::move(*found), std::move(warnings)};
  co_return fail(ErrorCode::not_found,
                 fmt::format("no registry has '{}'{}", excerpt(name),
                             version.empty() ? "" : " in the version " + excerpt(version)),
                 fmt::format("{}", fmt::join(warnings, "\n")), "look for it with mcphub search WORDS");
}

Task<std::optional<std::string>> Registries::withdrawal(store::v1::Origin origin) {
  if (origin.registry().empty() || origin.registry() == registry::catalog_source) co_return std::nullopt;
  if (origin.registry() == own_source) {
    const auto* one = own_.find(origin.manifest_name(), origin.manifest_version());
    co_return one != nullptr && one->withdrawn() ? std::optional(one->reason()) : std::nullopt;
  }
  const auto reason = co_await offload(
      [&] { return index_.withdrawal(origin.registry(), origin.manifest_name(), origin.manifest_version()); });
  co_return reason.value_or(std::nullopt);
}

Task<> Registries::cancel(std::string name) {
  if (!runs_.contains(name)) co_return;
  const auto run = runs_.at(name);
  run->stop.request_stop();
  while (!run->result) co_await run->ended.wait();
}

Task<> Registries::stop() {
  stopped_ = true;
  while (!runs_.empty()) co_await cancel(runs_.begin()->first);
}

}  // namespace mcphub::install
