mcphub_library(net mcphub_base)
target_link_libraries(mcphub_net PRIVATE CURL::libcurl)
