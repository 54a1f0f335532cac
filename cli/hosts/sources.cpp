#include "cli/hosts/sources.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include "cli/hosts/hub_entry.h"
#include "cli/hosts/variables.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/process/mounts.h"

namespace mcphub::cli {
namespace {

/// The project of a file such as `.cursor/mcp.json`, if it is one.
fs::path project_around(const fs::path& file) {
  for (const Host& host : all_hosts()) {
    if (std::ranges::count(host.user_files, file) > 0) return {};
    for (const fs::path& tail : host.project_files) {
      const std::string& whole = file.native();
      if (whole.ends_with("/" + tail.native()))
        return resolved(whole.substr(0, whole.size() - tail.native().size()), "/");
    }
  }
  return {};
}

bool lists(std::string_view array, const std::string& name) {
  return std::ranges::any_of(json::elements(array),
                             [&](std::string_view element) { return json::as_string(element) == name; });
}

}  // namespace

Result<std::vector<Source>> find_sources(const std::vector<std::string>& names, const std::string& project) {
  std::vector<Source> sources;
  std::set<fs::path> seen;
  auto add = [&](Source source) {
    if (path_exists(source.path) && seen.insert(process::real_path(source.path)).second)
      sources.push_back(std::move(source));
  };
  auto add_host = [&](const Host& host) {
    for (const auto* files : {&host.user_files, &host.older_files}) {
      for (const fs::path& file : *files) add({file, &host, project});
    }
    for (const fs::path& file : project.empty() ? std::vector<fs::path>() : host.project_files)
      add({project / file, &host, project, true});
  };
  if (names.empty()) std::ranges::for_each(all_hosts(), add_host);
  for (const std::string& name : names) {
    const auto host = find_host(name);
    const fs::path path = resolved(name, fs::current_path());
    if (host) {
      add_host(**host);
    } else if (path_exists(path)) {
      const fs::path own = project_around(path);
      add({path, nullptr, !project.empty() ? fs::path(project) : own.empty() ? path.parent_path() : own, !own.empty()});
    } else {
      return fail(name.find_first_of("./") == std::string::npos ? ErrorCode::invalid : ErrorCode::not_found,
                  fmt::format("'{}' is neither a host nor a file", excerpt(name)), host.error().cause);
    }
  }
  return sources;
}

Result<std::vector<Place>> find_servers(const HostFile& file) {
  const Document& document = file.document;
  const std::string_view settings = document.get({"mcp"});
  const auto switches = HostFile::read(file.path.parent_path() / "mcp-server-enablement.json");
  std::vector<Place> places;
  auto add_section = [&](const KeyPath& section, std::string_view entries, const fs::path& project,
                         std::string_view switched_off) {
    std::set<std::string> seen;
    for (const auto& [key, entry] : json::members(entries)) {
      const std::string name = *json::as_string(key);
      if (starts_the_bridge(entry) || (is_entry_name(name) && leads_to_a_hub(entry)) || !seen.insert(name).second)
        continue;
      const std::string_view allowed = json::get(settings, "allowed");
      Place& place = places.emplace_back(section, project);
      place.path.push_back(name);
      place.is_switched_off = lists(switched_off, name) || (json::is_array(allowed) && !lists(allowed, name)) ||
                              (switches && is_disabled(switches->document.get({to_lower(name)})));
    }
  };
  for (const char* key : {"mcpServers", "servers", "context_servers", "mcp_servers"}) {
    if (auto checked = document.check_object({key}); !checked) return fail(checked.error());
    add_section({key}, document.get({key}), {}, json::get(settings, "excluded"));
  }
  // Under `mcp` OpenCode has its servers, VS Code has `servers`, and Gemini has settings.
  const std::string_view inner = json::get(settings, "servers");
  const bool is_nested = json::is_object(inner) && !json::is_string(json::get(inner, "type"));
  if (is_nested) add_section({"mcp", "servers"}, inner, {}, {});
  add_section({"mcp"}, settings, {}, {});
  std::erase_if(places, [&](const Place& place) {
    if (place.path.size() != 2 || place.path[0] != "mcp") return false;
    const std::string_view entry = document.get(place.path);
    return json::get(entry, "command").empty() && json::get(entry, "url").empty() &&
           !json::is_string(json::get(entry, "type"));
  });
  for (const auto& [key, project] : json::members(document.get({"projects"}))) {
    const std::string folder = *json::as_string(key);
    add_section({"projects", folder, "mcpServers"}, json::get(project, "mcpServers"), folder,
                json::get(project, "disabledMcpServers"));
  }
  return places;
}

}  // namespace mcphub::cli
