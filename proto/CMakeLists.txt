# Only messages are generated. Both programs find services and methods through the descriptors, which spares the
# build the gRPC stubs.
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
set(out ${PROJECT_BINARY_DIR}/generated)

add_library(mcphub_proto STATIC)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "proto$" "pb" stem ${out}/${proto})
  add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${proto} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMAND protobuf::protoc --cpp_out=${out} -I . ${proto})
  target_sources(mcphub_proto PRIVATE ${stem}.cc)
endforeach()

# The generated files define the same static names.
set_target_properties(mcphub_proto PROPERTIES UNITY_BUILD OFF)
target_link_libraries(mcphub_proto PUBLIC protobuf::libprotobuf Threads::Threads)
target_precompile_headers(mcphub_proto REUSE_FROM mcphub_precompiled)
