# A folder depends only on those before it.
foreach(folder store identity audit policy upstream supervisor install ranking gateway telemetry oauth config backup
               http endpoint admin console)
  add_subdirectory(${folder})
endforeach()

add_executable(mcphubd main.cpp hub.cpp)
target_link_libraries(mcphubd PRIVATE mcphub_console)
target_precompile_headers(mcphubd REUSE_FROM mcphub_precompiled)
