file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/precompiled.cpp CONTENT "")
add_library(mcphub_precompiled OBJECT ${PROJECT_BINARY_DIR}/generated/precompiled.cpp)
target_precompile_headers(mcphub_precompiled PRIVATE
  <algorithm> <chrono> <deque> <expected> <filesystem> <functional> <map> <memory> <optional> <set>
  <stop_token> <string> <unordered_map> <vector> <fmt/format.h> <boost/asio/awaitable.hpp>
  <google/protobuf/generated_message_reflection.h> <google/protobuf/map_entry.h>
  <google/protobuf/map_field_inl.h> <google/protobuf/message.h>)

# mcphub_library(NAME DEPENDENCY...) makes mcphub_NAME from the sources of the current folder.
function(mcphub_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(mcphub_${name} STATIC ${sources})
  target_link_libraries(mcphub_${name} PUBLIC ${ARGN})
  target_precompile_headers(mcphub_${name} REUSE_FROM mcphub_precompiled)
endfunction()
