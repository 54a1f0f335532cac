mcphub_library(http mcphub_base)
