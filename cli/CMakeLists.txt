file(GLOB sources CONFIGURE_DEPENDS *.cpp bridge/*.cpp commands/*.cpp hosts/*.cpp)
add_executable(mcphub ${sources})
target_link_libraries(mcphub PRIVATE mcphub_mcp mcphub_net mcphub_process mcphub_proto PkgConfig::GRPC CLI11::CLI11
                      tomlplusplus::tomlplusplus)
target_precompile_headers(mcphub REUSE_FROM mcphub_precompiled)
set_target_properties(mcphub PROPERTIES UNITY_BUILD_BATCH_SIZE 32)
