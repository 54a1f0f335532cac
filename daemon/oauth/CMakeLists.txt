mcphub_library(oauth mcphub_gateway)
