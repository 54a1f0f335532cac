#include <fcntl.h>
#include <fmt/format.h>
#include "cli/commands/content.h"
#include "cli/commands/own_approval.h"
#include "common/base/crypto.h"
#include "common/mcp/json_text.h"
#include "common/mcp/protocol.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {
namespace {

Result<> list_resources(const Invocation& invocation) {
  v1::ListResourcesRequest request;
  request.set_server(invocation.get("SERVER"));
  return invocation.ask<v1::ListResourcesResponse>(request, [](const auto& response) {
    if (response.resources().empty()) return note("There are no resources");
    std::vector<std::vector<std::string>> rows{{"URI", "TYPE", "NAME"}};
    for (const v1::Resource& resource : response.resources())
      rows.push_back({resource.uri(), resource.mime_type().empty() ? "-" : resource.mime_type(), resource.name()});
    print_table(rows);
  });
}

Result<> write_contents(const std::vector<std::string_view>& contents, const std::string& path) {
  if (contents.size() != 1)
    return fail(ErrorCode::failed, fmt::format("the resource has {} parts, and --output takes one", contents.size()),
                {}, "use --json");
  const json::Object part(contents[0]);
  const auto bytes = part.has("text") ? part.string("text") : decode_base64(part.string("blob"));
  if (!bytes) return fail(ErrorCode::failed, "the resource's blob is not Base64");
  // In place, since it may be a link, a pipe or a device.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return fail_system("could not write " + path, errno);
  return write_all(file.get(), *bytes, path);
}

Result<> read_resource(const Invocation& invocation) {
  v1::ReadResourceRequest request;
  request.set_uri(invocation.get("URI"));
  v1::ReadResourceResponse response;
  if (auto answered = exchange_approved(invocation, request, response); !answered) return answered;
  auto contents = json::elements(json::get(response.result(), "contents"));
  // The hub's label is no part of the resource.
  if (invocation.has("--output") && contents.size() > 1 &&
      !json::get(json::get(contents[0], "_meta"), mcp::meta::untrusted).empty()) {
    warn(json::Object(contents[0]).string("text"));
    contents.erase(contents.begin());
  }
  if (invocation.has("--output")) return write_contents(contents, fs::absolute(invocation.get("--output")));
  if (!invocation.has("--json")) std::ranges::for_each(contents, print_content);
  return {};
}

}  // namespace

std::vector<Command> resource_commands() {
  return {{"resources",
           "Lists the resources and their templates, under the URIs that hosts see",
           "mcphub resources everything",
           {{"SERVER", "Only this server's"}},
           list_resources},
          {"read",
           "Reads a resource, through the same path as any host",
           "mcphub read demo://resource/static/document/features.md",
           {{"URI", "As mcphub resources names it", "", Parameter::required},
            {"-o,--output", "Writes its exact bytes to this file", "FILE"}},
           read_resource}};
}

}  // namespace mcphub::cli
