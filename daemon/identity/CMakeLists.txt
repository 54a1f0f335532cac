mcphub_library(identity mcphub_store)
