# A folder depends only on those before it.
foreach(folder store identity audit policy upstream supervisor install ranking gateway telemetry oauth config backup
               http endpoint cluster admin console)
  add_subdirectory(${folder})
endforeach()

add_executable(mcphubd main.cpp hub.cpp listener.cpp state.cpp service_manager.cpp allocation.cpp)
target_link_libraries(mcphubd PRIVATE mcphub_console)
target_precompile_headers(mcphubd REUSE_FROM mcphub_precompiled)
if(MCPHUB_SANITIZE OR MCPHUB_SANITIZE_THREADS)
  set_source_files_properties(allocation.cpp PROPERTIES COMPILE_DEFINITIONS MCPHUB_SANITIZED SKIP_PRECOMPILE_HEADERS ON)
endif()
