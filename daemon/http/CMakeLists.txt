mcphub_library(http mcphub_base)
target_link_libraries(mcphub_http PRIVATE OpenSSL::SSL)
