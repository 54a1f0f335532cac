#include <fmt/format.h>
#include "cli/commands/each_host.h"
#include "cli/commands/view_flags.h"
#include "cli/hosts/connections.h"
#include "cli/hosts/hub_access.h"
#include "cli/hosts/probe.h"
#include "cli/output.h"
#include "common/base/clock.h"
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/process/mounts.h"

namespace mcphub::cli {
namespace {

/// Connects one host. Nothing is changed until all that can be checked has been.
class Connector {
 public:
  Connector(const Invocation& invocation, const Host& host, v1::ConnectReport::Host& report)
      : invocation_(invocation), home_(invocation.client.home()), host_(host), report_(report) {}

  Result<> run(const ViewFlags& flags) {
    auto done = read_state();
    if (done) done = plan(flags);
    if (!done) return done;
    // Until there is a real token, one of its form stands in.
    auto text = edited(is_project() ? "" : keeps_token() ? held_token() : "mcphub_" + std::string(64, '0'));
    if (!text) return fail(text.error());
    report_.set_changed(*text != file_.bytes);
    if (invocation_.has("--dry-run")) {
      show_difference(invocation_, file_.document.text(), *text, report_);
      if (!is_project() && keeps_token() && !invocation_.has("--json")) show_token_change();
      return {};
    }
    if (report_.changed()) done = file_.check_writable();
    const auto token = done ? settle_token() : fail(done.error());
    if (!token) return fail(token.error());
    if (done = write(*token); done) return check(*token);
    if (!is_project() && !keeps_token()) std::ignore = revoke_token_of(invocation_, host_.name);
    return done;
  }

 private:
  bool is_project() const { return !report_.project().empty(); }
  std::string held_token() const {
    return token_in(file_.document.get({host_.section, entry_name(invocation_.client.hub_name())}));
  }
  bool keeps_token() const {
    return token_ && token_->fingerprint() == fingerprint_of(held_token()) && token_->scope() == "mcp" &&
           (token_->expires().empty() || token_->expires() > format_time(unix_millis()));
  }

  /// These are the token's, so the file does not show them.
  void show_token_change() const {
    if (token_->profile() != connection_.profile())
      print("Its profile would become " + (connection_.profile().empty() ? "none" : connection_.profile()));
    if (const auto budget = connection_.tool_budget(); token_->tool_budget() != budget)
      print("Its tool budget would become " + (budget == 0 ? "none" : std::to_string(budget)));
  }

  Result<> read_state() {
    auto file = HostFile::read(host_.file(report_.project()));
    if (!file) return fail(file.error());
    file_ = std::move(*file);
    if (is_project() && file_.target == process::real_path(host_.file({})))
      return fail(ErrorCode::failed,
                  fmt::format("{} is {}'s own file, and not a project's", report_.file(), host_.name), {},
                  "leave out --project");
    for (const Result<Connection>& other : all_connections(home_)) {
      if (other && other->host() != host_.name && process::real_path(other->file()) == file_.target &&
          find_host(other->host()).value_or(&host_)->section == host_.section)
        return fail(
            ErrorCode::failed,
            fmt::format("{} shares its file with {}, and so is connected under that name", host_.name, other->host()),
            {}, fmt::format("to tell them apart, make {} a file of its own", report_.file()));
    }
    auto earlier = read_connection(invocation_.client, host_.name, report_.project());
    if (!earlier) return fail(earlier.error());
    earlier_ = std::move(*earlier);
    auto token = find_token(invocation_, host_.name);
    if (!token) return fail(token.error());
    // A project starts out with the profile and the budget that the host has elsewhere.
    if (!is_project() || !earlier_) token_ = std::move(*token);
    const auto reach = find_endpoint(invocation_);
    if (!reach) return fail(reach.error());
    reach_ = *reach;
    return {};
  }

  Result<> plan(const ViewFlags& flags) {
    if (earlier_ && earlier_->file() == file_.path) {
      connection_ = *earlier_;
      const auto original = unconnected(host_, *earlier_, file_);
      if (!original) return fail(original.error());
      *original ? connection_.set_original(**original) : connection_.clear_original();
    } else if (file_.bytes) {
      connection_.set_original(*file_.bytes);
    }
    const auto original = Document::parse(file_.path, connection_.original());
    if (!original) return fail(original.error());
    connection_.set_replaced_entry(
        std::string(original->get({host_.section, entry_name(invocation_.client.hub_name())})));
    connection_.set_made_section(original->get({host_.section}).empty());
    for (const fs::path& folder : file_.missing_folders()) connection_.add_made_folders(folder);
    connection_.set_host(host_.name);
    connection_.set_hub(invocation_.client.hub_name());
    connection_.set_endpoint(reach_.endpoint);
    connection_.set_project(report_.project());
    connection_.set_file(file_.path);
    connection_.set_stdio(is_project() || invocation_.has("--stdio") || host_.url_key.empty());

    // A repeat without flags must not widen what the host sees.
    const bool has_settings = token_ && (earlier_ || token_->host() || token_->tool_budget() > 0);
    connection_.set_profile(flags.profile.value_or(token_ ? token_->profile() : earlier_ ? earlier_->profile() : ""));
    connection_.set_tool_budget(flags.tool_budget.value_or(has_settings ? token_->tool_budget()
                                                           : earlier_   ? earlier_->tool_budget()
                                                                        : host_.tool_budget));
    report_.set_transport(connection_.stdio() ? "stdio" : "http");
    report_.set_profile(connection_.profile());
    report_.set_tool_budget(connection_.tool_budget());
    auto known = check_profile(invocation_, connection_.profile());
    if (!known && !flags.profile) known.error().hint = "give another with --profile, or none with --no-profile";
    return known;
  }

  Result<std::string> edited(const std::string& token) const {
    Document document = file_.document;
    if (auto written = HubEntry(connection_, home_, reach_.endpoint, token).write(host_, document); !written)
      return fail(written.error());
    return document.text();
  }

  Result<std::string> settle_token() {
    if (is_project()) return "";
    if (keeps_token()) {
      if (token_->profile() == connection_.profile() && token_->tool_budget() == connection_.tool_budget())
        return held_token();
      v1::EditTokenRequest request;
      v1::EditTokenResponse response;
      request.set_client(host_.name);
      request.set_profile(connection_.profile());
      request.set_tool_budget(connection_.tool_budget());
      if (auto done = invocation_.client.call(request, response); !done) return fail(done.error());
      has_edited_token_ = true;
      return held_token();
    }
    if (token_ && (!token_->host() || invocation_.client.login())) {
      if (auto agreed = invocation_.confirm(
              fmt::format("A token for {} was made {}. Replace it, so that it stops working?", host_.name,
                          token_->host() ? "before, perhaps on another machine" : "by hand"));
          !agreed)
        return fail(agreed.error());
    }
    v1::CreateTokenRequest request;
    v1::CreateTokenResponse response;
    request.set_client(host_.name);
    request.set_profile(connection_.profile());
    request.set_tool_budget(connection_.tool_budget());
    request.set_host(true);
    request.set_replace(token_.has_value());
    if (auto done = invocation_.client.call(request, response); !done) return fail(done.error());
    // A member's tokens have the profile of their login.
    connection_.set_profile(response.details().profile());
    report_.set_profile(connection_.profile());
    return response.token();
  }

  Result<> write(const std::string& token) {
    const auto text = edited(token);
    if (!text) return fail(text.error());
    connection_.set_written_hash(sha256(*text));
    if (auto saved = save_connection(home_, connection_); !saved || !report_.changed()) return saved;
    using enum fs::perms;
    const auto backup =
        file_.save(home_, *text, owner_read | owner_write | (is_project() ? group_read | others_read : none));
    if (!backup) {
      if (!earlier_ || !save_connection(home_, *earlier_)) forget_connection(home_, connection_);
      return fail(backup.error());
    }
    report_.set_backup(valid_utf8(backup->native()));
    // The host has moved to another file.
    if (const auto old = earlier_ && earlier_->file() != file_.path ? HostFile::read(earlier_->file()) : fail({});
        old && old->target != file_.target) {
      if (const auto contents = unconnected(host_, *earlier_, *old))
        std::ignore = restore(home_, *earlier_, *old, *contents);
    }
    return {};
  }

  Result<> check(const std::string& token) {
    const auto listing = probe(HubEntry(connection_, home_, reach_.endpoint, token), reach_.ca);
    if (!listing)
      return fail(ErrorCode::failed, fmt::format("{} was written, but the connection does not work", report_.file()),
                  listing.error().text(), "run mcphub doctor");
    report_.set_tool_count(listing->usable);
    report_.set_listed_count(listing->listed);
    report_.set_search_mode(listing->is_search);
    if (!invocation_.has("--json")) {
      print(fmt::format(fmt::runtime(report_.changed()   ? "Connected {} in {}"
                                     : has_edited_token_ ? "Changed what {} is shown; it stays connected in {}"
                                                         : "{} is already connected in {}"),
                        host_.name, report_.file()));
      print(fmt::format("  {}{}",
                        connection_.profile().empty() ? "" : fmt::format("Profile {}: ", connection_.profile()),
                        listing->text(connection_.tool_budget())));
      if (!report_.backup().empty()) print("  Backup: " + report_.backup());
    }
    if (invocation_.client.login() && !reach_.ca.empty() && !connection_.stdio())
      note(fmt::format("{} has to trust the hub's CA too; if it cannot, connect it with --stdio", host_.name));
    if (listing->is_over(connection_.tool_budget()))
      warn(fmt::format("{} may drop some tools; run mcphub profile edit {} --mode auto", host_.name,
                       connection_.profile()));
    if (const std::string part = unreadable_part(host_, file_.document.text()); !part.empty())
      warn(fmt::format("{} has {}, which {} cannot read", report_.file(), part, host_.name));
    std::error_code ignored;
    if (!is_project() && (fs::status(file_.target, ignored).permissions() &
                          (fs::perms::group_read | fs::perms::others_read)) != fs::perms::none)
      warn(fmt::format("{} holds a token, and is readable by others; run chmod 600 {}", report_.file(),
                       shell_word(file_.target)));
    return {};
  }

  const Invocation& invocation_;
  const Home& home_;
  const Host& host_;
  v1::ConnectReport::Host& report_;
  HostFile file_;
  std::optional<Connection> earlier_;
  std::optional<v1::Token> token_;
  Reach reach_;
  Connection connection_;
  bool has_edited_token_ = false;
};

Result<> connect_hosts(const Invocation& invocation) {
  const auto flags = read_view_flags(invocation);
  if (!flags) return fail(flags.error());
  return for_each_host(
      invocation, project_of(invocation),
      [](const Host& host, const std::string& project) {
        return host.is_installed() || path_exists(host.file(project));
      },
      [&](const Host& host, v1::ConnectReport::Host& report) {
        return Connector(invocation, host, report).run(*flags);
      });
}

}  // namespace

Command connect_command() {
  return {"connect", "Points IDEs and agents at the hub, each with a token of its own", "mcphub connect --all",
          with_view_parameters({{"HOST", "Such as claude-code, cursor or vscode", "", Parameter::many},
                                {"--all", "Every host that is installed"},
                                {"--project", "Writes that project's file, which gets the bridge and no token", "DIR"},
                                {"--stdio", "Uses the bridge, which starts the hub when it is needed"},
                                {"--dry-run", "Shows the difference, and changes nothing"}},
                               true),
          connect_hosts};
}

}  // namespace mcphub::cli
