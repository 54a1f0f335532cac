mcphub_library(process mcphub_base)

# One keeper runs beside each child, so it loads nothing but the C library.
add_executable(mcp-keeper keeper/main.cpp)
target_link_options(mcp-keeper PRIVATE $<$<NOT:$<BOOL:${MCPHUB_SANITIZE}>>:-static-libstdc++ -static-libgcc>)
set_target_properties(mcp-keeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/mcphub)

add_executable(mcp-sandbox sandbox/main.cpp sandbox/network.cpp sandbox/relay.cpp)
target_link_libraries(mcp-sandbox PRIVATE mcphub_process)
target_precompile_headers(mcp-sandbox REUSE_FROM mcphub_precompiled)
set_target_properties(mcp-sandbox PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/mcphub)
