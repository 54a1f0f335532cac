#include "daemon/install/approved_sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/net/url.h"

namespace mcphub::install {
namespace {

/// The origin and the path are matched apart, so that no `*` for a host can stand for a path that ends alike.
bool covers_url(const std::string& glob, const net::Url& url) {
  const size_t scheme = glob.find("://");
  if (scheme == std::string::npos) return false;
  const size_t cut = std::min(glob.find('/', scheme + 3), glob.size());
  if (!glob_matches(to_lower(glob.substr(0, cut)), url.origin)) return false;
  // A server may read these as steps out of the path.
  const std::string path = to_lower(url.path());
  const bool may_climb = path.contains("%2e") || path.contains("..") || path.contains('\\');
  return cut + 1 >= glob.size() || (!may_climb && glob_matches(glob.substr(cut), url.path()));
}

std::unexpected<Error> not_approved(std::string_view what, const std::vector<std::string>& entries) {
  return fail(ErrorCode::failed, fmt::format("{} is not an approved source", excerpt(what)),
              excerpt(fmt::format("the approved ones are {}", fmt::join(entries, ", ")), 1000),
              "an admin adds to them with mcphub config set approved-sources=...");
}

}  // namespace

Result<> ApprovedSources::check(const std::string& source) const {
  if (entries.empty()) return {};
  if (source.contains("://") && source.starts_with("http")) {
    const auto url = net::parse_url(source);
    if (url && std::ranges::any_of(entries, [&](const std::string& glob) { return covers_url(glob, *url); })) return {};
    return not_approved(url ? "that address at " + url->origin : "the URL", entries);
  }
  const std::string name = source.starts_with('/') ? "file:" + fs::path(source).lexically_normal().native() : source;
  // An image is approved with any tag.
  const std::string bare =
      name.starts_with("oci:")
          ? name.substr(0, std::min(name.find('@'), name.find(':', std::max<size_t>(name.rfind('/') + 1, 4))))
          : name;
  if (std::ranges::any_of(
          entries, [&](const std::string& glob) { return glob_matches(glob, name) || glob_matches(glob, bare); }))
    return {};
  return not_approved(name.contains(':') || name == "catalog" ? name : "the registry " + name, entries);
}

Result<> ApprovedSources::check(const store::v1::Server& server) const {
  if (server.has_remote()) return check(net::parse_url(server.remote().url()).value_or(net::Url{"http://"}).text);
  // The arguments may hold a credential, and are not shown.
  if (check(fmt::format("command:{}", fmt::join(server.command().argv(), " ")))) return {};
  return not_approved("that command of " + server.command().argv(0), entries);
}

}  // namespace mcphub::install
