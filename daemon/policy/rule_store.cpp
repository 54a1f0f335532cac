#include "daemon/policy/rule_store.h"

#include "daemon/store/records.h"

namespace mcphub::policy {

Task<Result<>> save_rule(store::Store& store, const Rule& rule) {
  store::Transaction::Put put{store::key::rules + rule.id(), rule.stored.SerializeAsString()};
  auto entry = co_await store.get(put.key);
  if (!entry) co_return fail(entry.error());
  if (*entry && store::decode<store::v1::StoredRule>(**entry).value_or(rule.stored).rule().text() != rule.said().text())
    co_return fail(ErrorCode::exists, "another rule has the id " + rule.id(), {},
                   "write this one a little differently");
  if (rule.stored.expires_ms() != 0) put.lifetime = Duration(rule.stored.expires_ms() - unix_millis());
  auto done = co_await store.commit({.puts = {put}});
  co_return done ? Result<>() : fail(done.error());
}

Task<Result<>> save_consent(store::Store& store, std::string user, std::string server, std::string name) {
  store::v1::StoredRule stored;
  v1::Rule& said = *stored.mutable_rule();
  said.set_kind("consent");
  said.set_target(name.empty() ? server : server + "__" + name);
  said.add_users(user);
  said.set_created(format_time(unix_millis()));
  said.set_created_by(user);
  const auto rule = Rule::compile(std::move(stored));
  if (!rule) co_return fail(rule.error());
  co_return co_await save_rule(store, *rule);
}

Task<Result<>> forget_consents(store::Store& store, std::string user, std::string server) {
  auto done = co_await store::delete_where<store::v1::StoredRule>(
      store, store::key::rules, [&](const store::v1::StoredRule& stored) {
        const v1::Rule& rule = stored.rule();
        return rule.kind() == "consent" &&
               (rule.users(0) == user || rule.target().substr(0, rule.target().find("__")) == server);
      });
  if (!done) co_return done;
  co_return co_await store::delete_where<store::v1::QueuedCall>(
      store, store::key::approvals,
      [&](const store::v1::QueuedCall& call) { return call.user() == user || call.server() == server; });
}

}  // namespace mcphub::policy
