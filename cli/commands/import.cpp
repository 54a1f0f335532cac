#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <set>
#include "cli/commands/each_host.h"
#include "cli/hosts/connections.h"
#include "cli/hosts/server_entry.h"
#include "cli/hosts/sources.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

class Importer {
 public:
  Importer(const Invocation& invocation, std::map<std::string, std::string> inputs)
      : invocation_(invocation), inputs_(std::move(inputs)) {}

  Result<> run(const std::vector<Source>& sources) {
    v1::PingResponse hub;
    if (auto asked = invocation_.ask_quietly(v1::PingRequest(), hub); !asked) return asked;
    const size_t colon = hub.endpoint().rfind(':');
    port_ = hub.endpoint().substr(colon, hub.endpoint().find('/', colon) + 1 - colon);
    for (const Source& source : sources) read_source(source);
    request_.set_dry_run(invocation_.has("--dry-run"));
    request_.set_no_check(invocation_.has("--no-check"));
    request_.set_caller_path(valid_utf8(environment_variable("PATH")));
    request_.set_caller_home(valid_utf8(user_directory().native()));
    v1::ImportServersResponse response;
    int answered = 0;
    auto announce = [&] {
      if (answered < request_.entries_size()) note("Trying " + request_.entries(answered).name(), true);
    };
    announce();
    auto done = request_.entries().empty() ? Result<>() : invocation_.client.stream(request_, response, [&] {
      const auto& [file, entry] = sent_.at(answered++);
      if (response.outcome() != "failed") taken_[file].push_back(entry);
      show(response);
      announce();
    });
    for (v1::ImportReport::File& file : *report_.mutable_files()) {
      if (invocation_.has("--replace") && taken_.contains(file.file())) note_failure(take_out(file), file);
    }
    if (invocation_.has("--json")) print_json(report_);
    if (done && report_.entries().empty() && !has_failed_) note("No servers were found");
    if (!request_.dry_run()) name_unconnected(sources);
    return done && has_failed_ ? fail(Error{}) : done;
  }

 private:
  /// An entry as it stood when it was read.
  struct Found {
    KeyPath path;
    std::string text;
  };

  void name_unconnected(const std::vector<Source>& sources) const {
    std::set<std::string> hosts;
    for (const Source& source : sources) {
      if (source.host != nullptr && taken_.contains(source.path) &&
          !read_connection(invocation_.client, source.host->name, {}).value_or(std::nullopt))
        hosts.insert(source.host->name);
    }
    if (!hosts.empty())
      note(fmt::format("To give the servers to their hosts: mcphub connect {}", fmt::join(hosts, " ")));
  }

  void note_failure(const Result<>& result, v1::ImportReport::File& file) {
    if (result) return;
    has_failed_ = true;
    file.set_error(valid_utf8(result.error().text()));
    print_error(result.error());
  }

  void read_source(const Source& source) {
    v1::ImportReport::File& about = *report_.add_files();
    about.set_file(valid_utf8(source.path.native()));
    const auto file = HostFile::read(source.path);
    const auto places = file ? find_servers(*file) : fail(file.error());
    if (!places) return note_failure(fail(places.error()), about);
    std::map<std::string, Variables::Input> answers;
    for (const Place& place : *places) {
      const std::string_view text = file->document.get(place.path);
      const Variables::Setting setting{source.syntax(), source.path.parent_path(),
                                       place.project.empty() ? source.project : place.project,
                                       source.is_projects || !place.project.empty(),
                                       [&](const std::string& id) { return input(id, file->document, answers); }};
      auto entry = read_server_entry(text, setting);
      if (entry && is_own_endpoint(entry->remote().url())) continue;
      if (!entry) {
        v1::ImportServersResponse refusal;
        refusal.set_file(about.file());
        refusal.set_name(place.path.back());
        refusal.set_outcome("failed");
        refusal.set_reason(valid_utf8(entry.error().text()));
        show(refusal);
        continue;
      }
      entry->set_file(about.file());
      if (source.host != nullptr) entry->set_host(source.host->name);
      entry->set_name(place.path.back());
      entry->set_disabled(entry->disabled() || place.is_switched_off);
      *request_.add_entries() = std::move(*entry);
      sent_.emplace_back(about.file(), Found{place.path, std::string(text)});
    }
  }

  bool is_own_endpoint(std::string_view url) const {
    return std::ranges::any_of(std::array{"http://127.0.0.1", "http://localhost", "http://[::1]"},
                               [&](const char* host) { return url.starts_with(host + port_); });
  }

  /// What VS Code would ask a person for, and keeps where no other program can read it.
  Result<Variables::Input> input(const std::string& id, const Document& document,
                                 std::map<std::string, Variables::Input>& answers) const {
    if (answers.contains(id)) return answers[id];
    json::Object declared;
    for (const KeyPath& path : {KeyPath{"inputs"}, KeyPath{"mcp", "inputs"}}) {
      for (const std::string_view input : json::elements(document.get(path))) {
        if (json::as_string(json::get(input, "id")) == id) declared = json::Object(input);
      }
    }
    const bool is_secret = declared.get("password") == "true";
    Result<std::string> value = fail({});
    if (inputs_.contains(id)) {
      value = inputs_.at(id);
    } else if (invocation_.is_interactive() && !invocation_.has("--dry-run")) {
      value = invocation_.prompt(
          fmt::format("{}: ", excerpt(declared.has("description") ? declared.string("description") : id)), is_secret);
    }
    if (!value && declared.has("default")) value = declared.string("default");
    if (!value)
      return fail(ErrorCode::failed,
                  fmt::format("it needs the input '{0}'; give it with --set {0}=VALUE", excerpt(id)));
    return answers[id] = {*value, is_secret};
  }

  void show(const v1::ImportServersResponse& entry) {
    *report_.add_entries() = entry;
    const std::string origin = fmt::format("'{}' of {}", excerpt(entry.name()), entry.file());
    if (entry.outcome() == "failed") {
      has_failed_ = true;
      print_error({.message = "could not import " + origin, .cause = entry.reason()});
    }
    for (const std::string& warning : entry.warnings()) warn(fmt::format("{}: {}", entry.server(), warning));
    if (entry.outcome() == "failed" || invocation_.has("--json")) return;
    if (entry.outcome() == "imported") {
      print(fmt::format("{} {} as {}{}", invocation_.has("--dry-run") ? "Would import" : "Imported", origin,
                        entry.server(), entry.stopped() ? ", stopped" : ""));
    } else {
      print(fmt::format("{} is {} {}", origin, entry.outcome() == "merged" ? "the same as" : "already in the hub as",
                        entry.server()));
    }
    if (!entry.secrets().empty()) print(fmt::format("  Secrets: {}", fmt::join(entry.secrets(), ", ")));
    for (const std::string& rule : entry.rules()) print("  Rule: " + rule);
  }

  /// The servers took time to start, so the file is read anew. An entry that has changed since stays.
  Result<> take_out(v1::ImportReport::File& about) {
    const auto lock = invocation_.has("--dry-run") ? Descriptor() : lock_host_files(invocation_.client.home());
    auto file = lock ? HostFile::read(about.file()) : fail(lock.error());
    if (!file) return fail(file.error());
    std::vector<KeyPath> paths;
    for (const auto& [path, text] : taken_.at(about.file())) {
      if (const std::string_view now = file->document.get(path);
          !now.empty() && json::canonical(now) == json::canonical(text))
        paths.push_back(path);
    }
    if (auto removed = file->document.remove(paths); !removed) return removed;
    const auto count = static_cast<int>(paths.size());
    const auto backup = invocation_.has("--dry-run") || count == 0
                            ? fs::path()
                            : file->save(invocation_.client.home(), file->document.text());
    if (!backup) return fail(backup.error());
    about.set_backup(valid_utf8(backup->native()));
    if (auto noted = backup->empty() ? Result<>() : note_edit(invocation_.client.home(), file->path); !noted)
      return noted;
    if (invocation_.has("--json")) return {};
    print(fmt::format("{} {} out of {}", invocation_.has("--dry-run") ? "Would take" : "Took",
                      count_of(count, "server"), about.file()));
    if (!backup->empty()) print("  Backup, with its credentials in clear text: " + about.backup());
    return {};
  }

  const Invocation& invocation_;
  std::map<std::string, std::string> inputs_;
  std::string port_;  ///< The hub's, as `:7450/`.
  v1::ImportServersRequest request_;
  std::vector<std::pair<std::string, Found>> sent_;  ///< With their files, in the request's order.
  std::map<std::string, std::vector<Found>> taken_;  ///< By file.
  v1::ImportReport report_;
  bool has_failed_ = false;
};

Result<> import_servers(const Invocation& invocation) {
  const auto project = project_of(invocation);
  const auto sources = project ? find_sources(invocation.all("SOURCE"), *project) : fail(project.error());
  const auto inputs = sources ? invocation.pairs("--set") : fail(sources.error());
  if (!inputs) return fail(inputs.error());
  return Importer(invocation, *inputs).run(*sources);
}

}  // namespace

Command import_command() {
  return {"import",
          "Takes over the servers that IDEs and agents have, with their credentials as secrets",
          "mcphub import --replace",
          {{"SOURCE", "A host or a file; by default every host", "", Parameter::many},
           {"--project", "Reads that project's files too", "DIR"},
           {"--replace", "Takes what was imported out of the files"},
           {"--set", "The value of a ${input:ID}", "ID=VALUE", Parameter::many},
           {"--no-check", "Takes a server even if it cannot start now"},
           {"--dry-run", "Shows what would be imported, and tries no server"}},
          import_servers};
}

}  // namespace mcphub::cli
