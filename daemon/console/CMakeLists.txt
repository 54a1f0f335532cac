mcphub_library(console mcphub_admin mcphub_web)
