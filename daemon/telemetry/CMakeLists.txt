mcphub_library(telemetry mcphub_gateway)
target_link_libraries(mcphub_telemetry PRIVATE ${PROMETHEUS_CORE})
