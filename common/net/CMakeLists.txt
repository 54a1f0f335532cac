mcphub_library(net mcphub_process)
target_link_libraries(mcphub_net PRIVATE CURL::libcurl)
