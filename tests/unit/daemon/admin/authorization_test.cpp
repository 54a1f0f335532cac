#include "daemon/admin/authorization.h"

#include <gtest/gtest.h>

#include <set>

#include <algorithm>
#include <array>
#include "daemon/admin/method.h"

namespace mcphub::admin {
namespace {

TEST(Authorization, EveryMethodHasCodeAndARow) {
  std::set<const google::protobuf::ServiceDescriptor*> services;
  for (const auto& [rpc, method] : api().all()) services.insert(rpc->service());
  size_t declared = 0;
  for (const auto* service : services) declared += service->method_count();
  EXPECT_EQ(api().all().size(), declared);
  for (const auto& [rpc, method] : api().all()) {
    EXPECT_TRUE(authorize(rpc->full_name(), {.admin = true, .api = true})) << rpc->full_name();
    EXPECT_FALSE(authorize(rpc->full_name(), {.admin = true, .api = false})) << rpc->full_name();
  }
}

TEST(Authorization, AMemberMayUseToolsAndSeeToWhatIsTheirOwn) {
  const std::set<std::string> own{"Ping",
                                  "ListApprovals",
                                  "Approve",
                                  "Reject",
                                  "ReadAudit",
                                  "ListRules",
                                  "RemoveRule",
                                  "Explain",
                                  "ListRepeats",
                                  "ClearRepeat",
                                  "ListProfiles",
                                  "CreateToken",
                                  "EditToken",
                                  "ListTokens",
                                  "RevokeToken",
                                  "SetSecret",
                                  "ListSecrets",
                                  "RemoveSecret",
                                  "Authorize",
                                  "ConfirmAuthorization",
                                  "ForgetAuthorization",
                                  "CreateConsoleLink",
                                  "WatchServers",
                                  "GetActivity",
                                  "GetAccess"};
  for (const auto& [rpc, method] : api().all()) {
    const bool expected = rpc->service()->name() == "GatewayService" || own.contains(rpc->name());
    EXPECT_EQ(authorize(rpc->full_name(), {.api = true}).has_value(), expected) << rpc->full_name();
  }
}

TEST(Authorization, OnlyMethodsThatAreNamedAsReadingGoUnrecorded) {
  for (const auto& [rpc, method] : api().all()) {
    const bool reads = std::ranges::any_of(std::array{"List", "Get", "Read", "Ping", "Search", "Sync", "Explain",
                                                      "Replay", "Export", "Verify", "Scan", "Diagnose", "Watch"},
                                           [&](const char* start) { return rpc->name().starts_with(start); });
    // The gateway records its own calls.
    EXPECT_EQ(effect_of(rpc->full_name()) == Effect::none, reads || rpc->service()->name() == "GatewayService")
        << rpc->full_name();
  }
}

TEST(Authorization, AMethodWithoutARowIsRefusedEvenToAnAdmin) {
  EXPECT_FALSE(authorize("mcphub.v1.HubService.Unlisted", {.admin = true, .api = true}));
}

}  // namespace
}  // namespace mcphub::admin
