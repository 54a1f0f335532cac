#include <fmt/format.h>
#include "cli/command.h"
#include "common/base/text.h"
#include "mcphub/v1/registries.pb.h"

namespace mcphub::cli {
namespace {

void show_hits(const v1::SearchResponse& response) {
  warn_of(response.warnings());
  if (response.servers().empty()) return note("Nothing was found");
  std::vector<std::vector<std::string>> rows{{"NAME", "PUBLISHER", "KIND", "INSTALLED", "DESCRIPTION"}};
  for (const v1::Listing& server : response.servers()) {
    rows.push_back({server.name(), excerpt(server.publisher(), 28),
                    server.kinds().empty() ? "-" : excerpt(fmt::format("{}", fmt::join(server.kinds(), ",")), 24),
                    server.installed_as().empty() ? "-" : "yes",
                    (server.status() == "deprecated" ? "(deprecated) " : "") + server.description()});
  }
  print_table(rows);
}

Result<> search(const Invocation& invocation) {
  v1::SearchRequest request;
  request.set_query(fmt::format("{}", fmt::join(invocation.all("WORDS"), " ")));
  request.set_offline(invocation.has("--offline"));
  const auto limit = invocation.count("--limit");
  if (!limit) return fail(limit.error());
  request.set_limit(*limit);
  // The search would wait for a first sync by itself, but without a progress bar.
  if (!request.offline() && !request.query().empty()) {
    v1::SyncRegistriesRequest first;
    first.set_only_first(true);
    v1::SyncRegistriesResponse report;
    if (auto synced = invocation.ask_quietly(first, report, [&] { note(report.progress(), true); }); !synced)
      return synced;
  }
  return invocation.ask<v1::SearchResponse>(request, show_hits);
}

}  // namespace

Command search_command() {
  return {"search",
          "Finds servers in the built-in catalog and in the registries",
          "mcphub search github issues",
          {{"WORDS", "What to look for; none lists the catalog", "", Parameter::many},
           {"--limit", "How many to show; by default 20", "N"},
           {"--offline", "Contacts no registry"}},
          search};
}

}  // namespace mcphub::cli
