#include "daemon/cluster/parts.h"

namespace mcphub::cluster {

std::vector<std::string> Parts::faults() const {
  std::vector<std::string> all;
  if (const auto& fault = hub.store.shared().mirror().fault()) all.push_back(fault->text());
  if (const auto& fault = hub.snapshots.fault()) all.push_back(fault->error.text());
  if (!membership.has_lease())
    all.emplace_back(membership.is_displaced() ? "another node runs with its id" : "its lease has ended");
  return all;
}

Task<> Parts::catch_up() {
  if (store::EtcdMirror& mirror = hub.store.shared().mirror(); !mirror.fault()) std::ignore = co_await mirror.sync();
  co_await hub.snapshots.settled();
}

void encode_caller(const identity::Caller& caller, wire::Caller& into) {
  into.set_user(caller.user);
  into.set_client(caller.client);
  into.set_admin(caller.admin);
  into.set_api(caller.api);
  into.set_credential(caller.credential);
  into.set_profile(caller.profile);
  into.set_tool_budget(caller.tool_budget);
  into.set_project(caller.project);
  into.set_subject(caller.subject);
  into.set_expires_ms(caller.expires_ms);
}

identity::Caller decode_caller(const wire::Caller& caller) {
  return {caller.user(),    caller.client(),      caller.admin(),   caller.api(),     caller.credential(),
          caller.profile(), caller.tool_budget(), caller.project(), caller.subject(), caller.expires_ms()};
}

void encode_pairs(const Pairs& pairs, google::protobuf::RepeatedPtrField<wire::Pair>& into) {
  for (const auto& [name, value] : pairs) {
    wire::Pair& pair = *into.Add();
    pair.set_name(name);
    pair.set_value(value);
  }
}

Pairs decode_pairs(const google::protobuf::RepeatedPtrField<wire::Pair>& pairs) {
  Pairs decoded;
  decoded.reserve(pairs.size());
  for (const wire::Pair& pair : pairs) decoded.emplace_back(pair.name(), pair.value());
  return decoded;
}

}  // namespace mcphub::cluster
