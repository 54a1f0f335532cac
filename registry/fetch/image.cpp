#include "registry/fetch/image.h"

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::registry {

std::string image_reference(const store::v1::Package& package) {
  return package.name() + (package.version().starts_with("sha256:") ? "@" : ":") + package.version();
}

Task<Result<FetchedPackage>> fetch_image(store::v1::Package package, std::string engine, FetchOptions options) {
  const std::string reference = image_reference(package);
  const auto pulled = co_await run_tool({{engine, "pull", reference}, options.environment}, options.stop);
  const auto facts = co_await run_tool({{engine, "image", "inspect", reference}, options.environment}, options.stop);
  if (!facts) co_return fail(pulled ? facts.error() : pulled.error());
  if (!pulled) options.progress("It could not be pulled, so the copy on this machine is used", false);

  const auto images = json::elements(json::check(*facts) ? "" : trim(*facts));
  const json::Object image(images.empty() ? "" : images[0]);
  const auto digests = json::elements(image.get("RepoDigests"));
  // An image that was built here has no digest.
  const std::string pin = digests.empty() ? image.string("Id") : json::as_string(digests[0]).value_or("");
  if (!is_made_of(pin, "._-/:@") || pin.starts_with('-'))
    co_return fail(ErrorCode::failed, engine + " gave no digest for " + reference);
  co_return FetchedPackage{package.version(), pin};
}

}  // namespace mcphub::registry
