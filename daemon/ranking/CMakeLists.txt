mcphub_library(ranking mcphub_registry)
target_link_libraries(mcphub_ranking PRIVATE SQLite::SQLite3)
