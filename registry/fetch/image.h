#pragma once

#include "mcphub/store/v1/records.pb.h"
#include "registry/fetch/tool.h"

namespace mcphub::registry {

/// `NAME:TAG` or `NAME@DIGEST`.
std::string image_reference(const store::v1::Package& package);

/// Pulls the image. The integrity is a reference that stays with these bytes when the tag moves.
Task<Result<FetchedPackage>> fetch_image(store::v1::Package package, std::string engine, FetchOptions options);

}  // namespace mcphub::registry
