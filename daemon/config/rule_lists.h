#pragma once

#include <array>
#include <string_view>
#include "mcphub/v1/rules.pb.h"

namespace mcphub::config {

/// A rule's lists, by their keys in the file.
using RuleList = google::protobuf::RepeatedPtrField<std::string>* (v1::Rule::*)();
inline constexpr std::array<std::pair<std::string_view, RuleList>, 14> rule_lists{
    {{"users", &v1::Rule::mutable_users},
     {"groups", &v1::Rule::mutable_groups},
     {"clients", &v1::Rule::mutable_clients},
     {"except-users", &v1::Rule::mutable_except_users},
     {"except-groups", &v1::Rule::mutable_except_groups},
     {"risks", &v1::Rule::mutable_risks},
     {"resources", &v1::Rule::mutable_resources},
     {"when", &v1::Rule::mutable_when},
     {"unless", &v1::Rule::mutable_unless},
     {"approvers", &v1::Rule::mutable_approvers},
     {"keys", &v1::Rule::mutable_keys},
     {"fields", &v1::Rule::mutable_fields},
     {"patterns", &v1::Rule::mutable_patterns},
     {"kinds", &v1::Rule::mutable_kinds}}};

}  // namespace mcphub::config
