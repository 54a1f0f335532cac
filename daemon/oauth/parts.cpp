#include "daemon/oauth/parts.h"

#include "daemon/store/records.h"

namespace mcphub::oauth {

Task<Result<>> Parts::keep(std::string key, const google::protobuf::Message& record, std::optional<Duration> lifetime) {
  const auto done = co_await store.commit(
      {.puts = {{key, vault.wrap(key, record.SerializeAsString()).SerializeAsString(), lifetime}}});
  co_return done ? Result<>() : fail(done.error());
}

Task<Result<>> Parts::recall(std::string key, google::protobuf::Message& record, bool once) {
  const Error missing{ErrorCode::not_found, "it is not known, has expired or was used already"};
  const auto entry = co_await store.get(key);
  if (!entry || !*entry) co_return fail(entry ? missing : entry.error());
  const auto bytes = vault.reveal(store::decode<store::v1::Secret>(**entry).value_or(store::v1::Secret()));
  if (!bytes || !record.ParseFromString(*bytes)) co_return fail(missing);
  if (!once) co_return Result<>();
  const auto spent = co_await store.commit({.conditions = {{key, (*entry)->version}}, .deletes = {key}});
  co_return spent ? Result<>() : fail(spent.error().code == ErrorCode::conflict ? missing : spent.error());
}

Subscription Parts::begin_work() {
  ++working;
  return {nullptr, [this](void*) {
            if (--working == 0) worked.notify();
          }};
}

Task<> Parts::stop() {
  while (working > 0) co_await worked.wait();
}

Task<> Parts::record(std::string method, std::string user, std::string server, std::string facts) {
  audit::Record entry;
  entry.set_arguments(std::move(facts));
  entry.set_kind("hub");
  entry.set_method(std::move(method));
  entry.set_user(std::move(user));
  entry.set_server(std::move(server));
  entry.set_decision("allow");
  entry.set_outcome("ok");
  std::ignore = co_await audit.append(entry);
}

}  // namespace mcphub::oauth
