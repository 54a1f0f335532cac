find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(mcphub_unit_tests ${sources})
target_link_libraries(mcphub_unit_tests PRIVATE mcphub_admin mcphub_endpoint mcphub_fuzz_targets GTest::gtest_main)
target_precompile_headers(mcphub_unit_tests REUSE_FROM mcphub_precompiled)
set_target_properties(mcphub_unit_tests PROPERTIES UNITY_BUILD OFF)
add_dependencies(mcphub_unit_tests mcp-keeper)
add_test(NAME unit COMMAND mcphub_unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
