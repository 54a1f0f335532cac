# Builds the console in a copy, so that the checkout may be read-only, and makes a library of its files.
find_program(node node REQUIRED NO_CACHE)
find_program(npm npm REQUIRED NO_CACHE)
execute_process(COMMAND ${node} -p process.versions.node OUTPUT_VARIABLE node_version OUTPUT_STRIP_TRAILING_WHITESPACE)
if(node_version VERSION_LESS 18)
  message(FATAL_ERROR "The console needs Node 18 or newer to build, and ${node} is ${node_version}.")
endif()
set(copy ${CMAKE_CURRENT_BINARY_DIR}/copy)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)

set(package package.json package-lock.json .npmrc)
add_custom_command(
  OUTPUT ${copy}/installed
  COMMAND ${CMAKE_COMMAND} -E make_directory ${copy}
  COMMAND ${CMAKE_COMMAND} -E copy ${package} ${copy}
  COMMAND ${CMAKE_COMMAND} -E chdir ${copy} ${npm} ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${copy}/installed
  DEPENDS ${package}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Installing the console's npm packages"
  VERBATIM)

set(top build.mjs tsconfig.json index.html icon.svg)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${copy}/src ${copy}/out
  COMMAND ${CMAKE_COMMAND} -E copy ${top} ${copy}
  COMMAND ${CMAKE_COMMAND} -E copy_directory src ${copy}/src
  COMMAND ${node} ${copy}/build.mjs ${copy}/out
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${copy}/out -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${copy}/installed ${top} ${sources} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the console"
  VERBATIM)

add_library(mcphub_web STATIC ${embedded})
