#include "daemon/admin/method.h"
#include "daemon/oauth/console_sessions.h"
#include "mcphub/v1/console.pb.h"

namespace mcphub::admin {
namespace {

Task<Result<>> create_console_link(Context& context, const v1::CreateConsoleLinkRequest& /*request*/,
                                   v1::CreateConsoleLinkResponse& response) {
  if (auto served = context.hub.check_console(); !served) co_return served;
  if (auto admitted = context.refresh_caller(); !admitted) co_return admitted;
  const identity::Accounts& accounts = context.hub.snapshots.current()->accounts;
  // A session could otherwise renew itself for ever.
  if (const auto own = accounts.tokens.find(context.caller.credential);
      own != accounts.tokens.end() && own->second.console())
    co_return fail(ErrorCode::denied, "the console cannot make a link to itself", {}, "run mcphub console");
  const auto code =
      co_await oauth::issue_console_code(context.hub.oauth, oauth::console_ticket_for(accounts, context.caller));
  if (!code) co_return fail(code.error());
  response.set_url(oauth::console_sign_in_url(context.hub.oauth, "code=" + *code));
  response.set_expires(format_time(unix_millis() + oauth::console_code_life.count()));
  co_return Result<>();
}

}  // namespace

void add_console_service(Methods& methods) {
  methods.add(create_console_link);
}

}  // namespace mcphub::admin
