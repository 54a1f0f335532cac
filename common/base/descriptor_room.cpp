#include "common/base/descriptor_room.h"

#include <sys/resource.h>
#include <algorithm>
#include <utility>

namespace mcphub {

bool is_room_for(int descriptor, DescriptorUse use) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t reserve = std::min<rlim_t>(files.rlim_cur / 3, 2048);
  const rlim_t kept = use == DescriptorUse::host      ? reserve
                      : use == DescriptorUse::refusal ? reserve * 7 / 8
                                                      : reserve / 3;
  return std::cmp_less(descriptor, files.rlim_cur - kept);
}

}  // namespace mcphub
