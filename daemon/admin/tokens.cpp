#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/admin/account_changes.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::admin {
namespace {

void describe_token(const store::v1::Token& token, v1::Token& into) {
  into.set_client(token.client());
  into.set_user(token.user());
  into.set_scope(token.metrics() ? "metrics" : token.api() ? "api" : "mcp");
  into.set_created(format_time(token.created_ms()));
  into.set_profile(token.profile());
  into.set_tool_budget(token.tool_budget());
  into.set_fingerprint(hex(token.hash()).substr(0, 16));
  into.set_host(token.host());
  into.set_console(token.console());
  if (token.expires_ms() != 0) into.set_expires(format_time(token.expires_ms()));
}

Result<> check_profile(const Context& context, const std::string& name) {
  if (name.empty() || context.hub.snapshots.current()->profiles.contains(name)) return {};
  return fail(policy::no_such_profile(name));
}

/// Whose token is meant. Only an admin's may be another's.
Result<std::string> holder_of(const Context& context, const std::string& named) {
  if (named.empty() || named == context.caller.user) return context.caller.user;
  if (!context.caller.admin)
    return fail(ErrorCode::denied, "only an admin may do this", "the token would be another user's");
  return named;
}

/// Keeps a member from getting more through a token than the one that they act with gives them.
Result<> keep_within_own(const Context& context, store::v1::Token& token, bool is_new) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  if (const auto own = snapshot.accounts.tokens.find(context.caller.credential);
      is_new && own != snapshot.accounts.tokens.end() && token.user() == context.caller.user)
    token.set_signed_on(own->second.signed_on());
  if (context.caller.admin) return {};
  if (!snapshot.accounts.still_admits(context.caller)) return fail(ErrorCode::unauthenticated, "the token has ended");
  const store::v1::Token& own = *snapshot.accounts.governing_token(context.caller.credential);

  if (is_new && token.profile().empty()) token.set_profile(own.profile());
  if (!own.profile().empty() && token.profile() != own.profile())
    return fail(
        ErrorCode::denied,
        fmt::format("your token is kept to the profile '{}', and so are those that you make or change", own.profile()));
  if (!is_new) return {};
  if (own.expires_ms() != 0 && (token.expires_ms() == 0 || token.expires_ms() > own.expires_ms()))
    token.set_expires_ms(own.expires_ms());
  constexpr ptrdiff_t max_tokens = 100;
  if (std::ranges::count_if(snapshot.accounts.tokens, [&](const auto& other) {
        return other.second.user() == token.user() && !other.second.console();
      }) >= max_tokens)
    return fail(ErrorCode::denied, fmt::format("a member may have {} tokens", max_tokens), {}, "revoke one first");
  for (const auto& [id, known] : snapshot.rules) {
    const v1::Rule& rule = known.rule->said();
    if (known.rule->kind == policy::Rule::allow && rule.users().empty() && rule.groups().empty() &&
        std::ranges::count(rule.clients(), token.client()) > 0)
      return fail(ErrorCode::denied, fmt::format("a rule allows more to any client named '{}'", token.client()), {},
                  "ask an admin for this token");
  }
  return {};
}

Task<Result<>> create_token(Context& context, const v1::CreateTokenRequest& request,
                            v1::CreateTokenResponse& response) {
  const std::string& scope = request.scope();
  if (!scope.empty() && scope != "mcp" && scope != "api" && scope != "metrics")
    co_return fail(ErrorCode::invalid, fmt::format("'{}' is not a scope", excerpt(scope)), {},
                   "choose mcp, api or metrics");
  store::v1::Token token;
  token.set_client(request.client());
  const auto user = holder_of(context, request.user());
  if (!user) co_return fail(user.error());
  token.set_user(*user);
  const auto& users = context.hub.snapshots.current()->accounts.users;
  if (scope == "metrics" && users.contains(*user) && !users.at(*user).admin())
    co_return fail(ErrorCode::denied, "only an admin may have a token for the metrics",
                   "they tell of everyone's calls");
  token.set_api(scope == "api");
  token.set_metrics(scope == "metrics");
  if (auto known = check_profile(context, request.profile()); !known) co_return known;
  token.set_profile(request.profile());
  token.set_tool_budget(request.tool_budget());
  token.set_host(request.host());
  if (!request.expires().empty()) {
    auto lifetime = parse_duration(request.expires());
    if (!lifetime) co_return fail(lifetime.error());
    token.set_expires_ms(unix_millis() + lifetime->count());
  }
  if (auto within = keep_within_own(context, token, true); !within) co_return within;
  auto secret = co_await identity::create_token(context.hub.store, token, request.replace());
  if (!secret) co_return fail(secret.error());
  response.set_token(*secret);
  describe_token(token, *response.mutable_details());
  co_return co_await conclude(context, {}, "token.created", token.user() + "/" + token.client());
}

Task<Result<>> edit_token(Context& context, const v1::EditTokenRequest& request, v1::EditTokenResponse& response) {
  if (auto known = check_profile(context, request.profile()); !known) co_return known;
  const auto user = holder_of(context, request.user());
  if (!user) co_return fail(user.error());
  auto done = co_await identity::edit_token(
      context.hub.store, *user, request.client(), [&](store::v1::Token& token) -> Result<> {
        if (token.console())
          return fail(ErrorCode::invalid, "a sign-in to the console cannot be changed, only revoked");
        if (auto within = keep_within_own(context, token, false); !within) return within;
        if (request.has_profile()) token.set_profile(request.profile());
        if (request.has_tool_budget()) token.set_tool_budget(request.tool_budget());
        describe_token(token, *response.mutable_details());
        return keep_within_own(context, token, false);
      });
  co_return co_await conclude(context, done, "token.edited", *user + "/" + request.client());
}

Task<Result<>> list_tokens(Context& context, const v1::ListTokensRequest& request, v1::ListTokensResponse& response) {
  const identity::Accounts& accounts = context.hub.snapshots.current()->accounts;
  for (const auto& [hash, token] : accounts.tokens) {
    if (token.console() && accounts.why_ended(token) != nullptr) continue;
    if ((context.caller.admin && !request.mine()) || token.user() == context.caller.user)
      describe_token(token, *response.add_tokens());
  }
  std::sort(response.mutable_tokens()->begin(), response.mutable_tokens()->end(),
            [](const v1::Token& a, const v1::Token& b) {
              return std::tie(a.user(), a.client()) < std::tie(b.user(), b.client());
            });
  co_return Result<>();
}

Task<Result<>> revoke_token(Context& context, const v1::RevokeTokenRequest& request,
                            v1::RevokeTokenResponse& /*response*/) {
  const auto user = holder_of(context, request.user());
  if (!user) co_return fail(user.error());
  auto done = co_await identity::revoke_token(context.hub.store, *user, request.client());
  co_return co_await conclude(context, done, "token.revoked", *user + "/" + request.client());
}

}  // namespace

void add_tokens(Methods& methods) {
  methods.add(create_token);
  methods.add(list_tokens);
  methods.add(edit_token);
  methods.add(revoke_token);
}

}  // namespace mcphub::admin
