#pragma once

#include "cli/hosts/hub_entry.h"

namespace mcphub::cli {

/// What a host would be shown.
struct Listing {
  int listed = 0;
  int usable = 0;  ///< More than are listed, in search mode.
  bool is_search = false;

  std::string text(uint32_t budget) const;
  bool is_over(uint32_t budget) const { return budget > 0 && std::cmp_greater(listed, budget) && !is_search; }
};

/// Lists the tools as the host would: at the entry's URL, or by running its command.
Result<Listing> probe(const HubEntry& entry, const std::string& ca);

}  // namespace mcphub::cli
