add_library(mcphub_fuzz_targets STATIC targets.cpp protocol.cpp policy.cpp files.cpp)
# The CLI is no library, so its readers of host files are compiled once more.
foreach(name document jsonc toml variables)
  target_sources(mcphub_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/cli/hosts/${name}.cpp)
endforeach()
target_link_libraries(mcphub_fuzz_targets PRIVATE mcphub_config mcphub_oauth tomlplusplus::tomlplusplus)
target_precompile_headers(mcphub_fuzz_targets REUSE_FROM mcphub_precompiled)
set_target_properties(mcphub_fuzz_targets PROPERTIES UNITY_BUILD OFF)

# Compiled in every build of the tests, so that clang-tidy has its command.
add_library(mcphub_fuzz_main OBJECT main.cpp)
set_target_properties(mcphub_fuzz_main PROPERTIES UNITY_BUILD OFF)

if(MCPHUB_FUZZ)
  add_executable(mcphub_fuzz $<TARGET_OBJECTS:mcphub_fuzz_main>)
  target_link_libraries(mcphub_fuzz PRIVATE mcphub_fuzz_targets)
  target_link_options(mcphub_fuzz PRIVATE -fsanitize=fuzzer)
endif()
