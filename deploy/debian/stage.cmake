# Runs in CPack, between installing and packing: adds the documentation, in the form that Debian's policy asks for.

get_filename_component(source "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
set(doc "${share}/doc/mcphub")

file(COPY "${source}/README.md" "${source}/docs" "${CMAKE_CURRENT_LIST_DIR}/copyright" DESTINATION "${doc}")
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${doc}/changelog" "mcphub (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Built from the source, whose Git history lists the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
file(GLOB pages "${share}/man/man*/*")
execute_process(COMMAND gzip -9n ${pages} "${doc}/changelog" COMMAND_ERROR_IS_FATAL ANY)
# Whatever the umask of the checkout and of this run.
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
