#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {

/// Puts the hub's question to the person at the terminal, and gives their choice.
std::string choose(const Invocation& invocation, const v1::Question& question);

/// Sends a call, a read or a prompt. If that needs the caller's approval, `--yes` or the person gives it.
template <class Request, class Response>
Result<> exchange_approved(const Invocation& invocation, Request& request, Response& response) {
  if (invocation.has("--yes")) request.mutable_approval()->set_choice("once");
  request.mutable_approval()->set_interactive(invocation.is_interactive() && !invocation.has("--json"));
  for (;;) {
    if (auto answered = invocation.exchange(request, response, [] {}); !answered || !response.has_question())
      return answered;
    request.mutable_approval()->set_choice(choose(invocation, response.question()));
  }
}

}  // namespace mcphub::cli
