#include "daemon/admin/trust_warnings.h"

#include <fmt/format.h>
#include <unistd.h>
#include "common/base/text.h"
#include "common/process/net_grant.h"
#include "daemon/supervisor/sandboxing.h"

namespace mcphub::admin {
namespace {

std::string some_of(const std::set<std::string>& names) {
  constexpr size_t most = 5;
  std::vector<std::string> first;
  for (auto at = names.begin(); at != names.end() && first.size() < most; ++at) first.push_back(excerpt(*at, 60));
  return fmt::format("{}{}", fmt::join(first, ", "),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

}  // namespace

std::vector<std::pair<const char*, std::string>> trust_warnings(const gateway::Server& server,
                                                                const supervisor::ServerStatus& live) {
  std::vector<std::pair<const char*, std::string>> warnings;
  const std::string& name = server.name();
  const store::v1::Server& record = server.spec->record;
  const store::v1::Grants& grants = record.grants();
  const store::ServerSettings& settings = server.spec->settings;
  const bool is_sandboxed = supervisor::is_sandboxed(record);
  warnings.reserve(live.refused.size());
  for (const std::string& destination : live.refused) {
    warnings.emplace_back("egress-refused",
                          fmt::format("it was refused a connection to {}; to allow that, run mcphub grant {} --net {}",
                                      destination, name, shell_word(process::widened(grants.net(), destination))));
  }
  for (const auto* paths : {&grants.read(), &grants.write()}) {
    for (const std::string& path : *paths) {
      if (is_sandboxed && !path_exists(path))
        warnings.emplace_back(
            "grant-missing",
            fmt::format("its grant {} does not exist; make it, then run mcphub restart {}", excerpt(path), name));
    }
  }
  if (!is_sandboxed && (settings.max_memory > 0 || settings.max_processes > 0)) {
    warnings.emplace_back("cap-ignored", "max-memory and max-processes hold only in the hub's sandbox");
  } else if (settings.max_processes > 0 && getuid() == 0) {
    warnings.emplace_back("cap-ignored", "the kernel does not hold root to max-processes; run the hub as another user");
  }

  std::set<std::string> held;
  std::set<std::string> reworded;
  std::set<std::string> suspect;
  for (const gateway::Server* one : server.listings()) {
    const gateway::Directory& directory = *one->directory;
    for (const store::Change& change : directory.changes) {
      if (change.kind != store::Change::removed)
        (change.is_held() ? held : reworded).insert(change.name.empty() ? "its instructions" : change.name);
    }
    for (const gateway::Items* items : {&directory.tools, &directory.prompts}) {
      for (const gateway::Item& item : items->all) {
        if (!item.suspicion.empty()) suspect.insert(item.name);
      }
    }
    if (!directory.suspicion.empty()) suspect.insert("its instructions");
  }
  if (!held.empty())
    warnings.emplace_back("definitions-held", fmt::format("new or changed, and so held back: {}; see mcphub review {}",
                                                          some_of(held), name));
  if (!reworded.empty())
    warnings.emplace_back(
        "wording-changed",
        fmt::format("reworded, while hosts see the pinned words: {}; see mcphub review {}", some_of(reworded), name));
  if (!suspect.empty() && settings.screen != store::ServerSettings::Screen::off)
    warnings.emplace_back("suspect-text",
                          fmt::format("possible prompt injection in {}; see mcphub scan {}", some_of(suspect), name));
  return warnings;
}

}  // namespace mcphub::admin
