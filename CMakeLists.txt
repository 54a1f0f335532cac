cmake_minimum_required(VERSION 3.25)

include(cmake/pick_compiler.cmake)
project(mcphub VERSION 0.1.0 LANGUAGES CXX)

option(MCPHUB_TESTS "Build the unit tests" OFF)
option(MCPHUB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MCPHUB_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(MCPHUB_FUZZ "Build the libFuzzer program; needs MCPHUB_TESTS" OFF)

include(GNUInstallDirs)
include(cmake/build_settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(registry)
add_subdirectory(web)
add_subdirectory(daemon)
add_subdirectory(cli)

if(MCPHUB_TESTS)
  enable_testing()
  add_subdirectory(tests/bench)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
endif()

include(cmake/packaging.cmake)
