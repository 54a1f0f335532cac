#pragma once

#include "cli/command.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {

/// What `install` and `update` have in common: their choices, the plan, and the questions about it.

std::vector<Parameter> with_plan_parameters(std::vector<Parameter> own);

Result<> read_choices(const Invocation& invocation, v1::InstallChoices& choices);

/// The variables of this process that configure package managers.
google::protobuf::Map<std::string, std::string> installer_environment();

/// A line for each thing that would be fetched, run or given.
std::vector<std::string> plan_lines(const v1::Plan& plan);

/// Sends the request, and again with the answers for as long as the hub has questions. `choices` is the request's own.
/// `show` gets the last response, unless the output is JSON.
Result<> carry_through(const Invocation& invocation, const google::protobuf::Message& request,
                       v1::InstallChoices& choices, const std::function<void(const v1::InstallServerResponse&)>& show);

}  // namespace mcphub::cli
