add_subdirectory(base)
add_subdirectory(process)
add_subdirectory(net)
add_subdirectory(mcp)
