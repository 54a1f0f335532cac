#pragma once

namespace mcphub {

/// What a descriptor is for. Each may come nearer to the process's limit than the one before it, and the last few are
/// left to the store, the audit log and the admin API, which must go on working however many hosts there are.
enum class DescriptorUse { host, refusal, server };

/// Whether a descriptor that was just opened may be kept. The kernel gives out the lowest free number, so that number
/// tells how many are open.
bool is_room_for(int descriptor, DescriptorUse use);

}  // namespace mcphub
