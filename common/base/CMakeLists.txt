mcphub_library(base fmt::fmt OpenSSL::Crypto Threads::Threads)
target_link_libraries(mcphub_base PRIVATE spdlog::spdlog ${RE2_LINK_LIBRARIES})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/mcphub/version.h CONTENT [[
#pragma once
namespace mcphub {
inline constexpr const char* version = "@PROJECT_VERSION@";
}
]])
