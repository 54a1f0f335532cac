#include "cli/commands/server_flags.h"

#include "cli/local_files.h"
#include "common/base/text.h"

namespace mcphub::cli {

std::vector<Parameter> with_server_parameters(std::vector<Parameter> own) {
  own.insert(own.end(), {{"--env", "An environment variable for the server", "KEY=VALUE", Parameter::many},
                         {"--read", "A path that it may read", "PATH", Parameter::many},
                         {"--write", "A path that it may write", "PATH", Parameter::many},
                         {"--net", "none, public, host, or HOST[:PORT],...", "NET"}});
  return own;
}

Result<> read_server_parameters(const Invocation& invocation, google::protobuf::Map<std::string, std::string>& env,
                                v1::Grants& grants) {
  auto variables = invocation.pairs("--env");
  if (!variables) return fail(variables.error());
  env.insert(variables->begin(), variables->end());
  for (const std::string& path : invocation.all("--read")) grants.add_read(absolute_path(path));
  for (const std::string& path : invocation.all("--write")) grants.add_write(absolute_path(path));
  grants.set_net(invocation.get("--net"));
  return {};
}

Result<> read_headers(const Invocation& invocation, google::protobuf::RepeatedPtrField<v1::Remote::Header>& headers) {
  for (const std::string_view text : invocation.all("--header")) {
    // A secret's placeholder has a colon too.
    const size_t colon = text.substr(0, text.find('$')).find(':');
    if (colon == std::string_view::npos)
      return fail(ErrorCode::invalid, "a header has no colon", {}, "write --header 'Name: value'");
    auto& header = *headers.Add();
    header.set_name(std::string(trim(text.substr(0, colon))));
    header.set_value(std::string(trim(text.substr(colon + 1))));
  }
  return {};
}

}  // namespace mcphub::cli
