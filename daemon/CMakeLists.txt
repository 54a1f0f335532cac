# A folder depends only on those before it.
foreach(folder store identity audit policy upstream supervisor install ranking gateway oauth config backup http endpoint admin)
  add_subdirectory(${folder})
endforeach()

add_executable(mcphubd main.cpp hub.cpp)
target_link_libraries(mcphubd PRIVATE mcphub_admin mcphub_endpoint)
target_precompile_headers(mcphubd REUSE_FROM mcphub_precompiled)
