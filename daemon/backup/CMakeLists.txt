mcphub_library(backup mcphub_identity)
target_link_libraries(mcphub_backup PRIVATE LibArchive::LibArchive)
