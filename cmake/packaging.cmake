# What `cmake --install` puts under a prefix, and the Debian package that CPack makes of it.

# The programs find each other by relative path, so these folders are not configurable.
install(TARGETS mcphub mcphubd RUNTIME DESTINATION bin)
install(TARGETS mcp-keeper mcp-sandbox RUNTIME DESTINATION libexec/mcphub)
install(DIRECTORY proto/mcphub/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/mcphub/proto/mcphub)
install(CODE "set(programs [[${CMAKE_RUNTIME_OUTPUT_DIRECTORY}]])")
install(SCRIPT deploy/install.cmake)

set(MCPHUB_MAINTAINER "mcphub maintainers <maintainers@mcphub.invalid>" CACHE STRING "Who answers for the package")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
# So that deploy/install.cmake sees the real prefix, and not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/deploy/debian/stage.cmake)
set(CPACK_PACKAGE_CONTACT ${MCPHUB_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "hub that installs, runs and guards MCP servers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"mcphub finds and installs Model Context Protocol servers, keeps them running
in a sandbox, and serves their tools, prompts and resources to IDEs and agents
from one endpoint. Rules decide who may call what, and every call is recorded.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, bubblewrap (>= 0.5.0), ca-certificates, nftables")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "nodejs (>= 18), npm")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "etcd-server, podman | docker.io, xdg-utils")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
