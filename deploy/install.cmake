# Runs at install time, when the prefix is known, with `programs` as the folder of the built ones. Manual pages and
# completions come from those programs, so they cannot go stale.

cmake_policy(VERSION 3.25)

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
set(deploy "${CMAKE_CURRENT_LIST_DIR}")

# put(PATH TEXT [PERMISSION...]) installs a text, without writing to the build folder.
function(put path text)
  set(target "$ENV{DESTDIR}${prefix}/${path}")
  message(STATUS "Installing: ${target}")
  file(WRITE "${target}" "${text}")
  file(CHMOD "${target}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ ${ARGN})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${prefix}/${path}" PARENT_SCOPE)
endfunction()

# put_output(PATH COMMAND...)
macro(put_output path)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  put(${path} "${text}")
endmacro()

# put_template(PATH TEMPLATE [PERMISSION...]) fills in @prefix@.
macro(put_template path template)
  file(READ "${deploy}/${template}" text)
  string(REPLACE "@prefix@" "${prefix}" text "${text}")
  put(${path} "${text}" ${ARGN})
endmacro()

if(prefix STREQUAL "/usr")
  set(zsh_functions share/zsh/vendor-completions)
  set(user_units lib/systemd/user)
else()
  set(zsh_functions share/zsh/site-functions)
  # systemd looks there under ~/.local as well as under /usr/local.
  set(user_units share/systemd/user)
endif()

put_output(share/man/man1/mcphub.1 "${deploy}/man/generate" "${programs}/mcphub")
put_output(share/man/man8/mcphubd.8 "${deploy}/man/generate" "${programs}/mcphubd")
put_output(share/bash-completion/completions/mcphub "${programs}/mcphub" completion bash)
put_output(share/fish/vendor_completions.d/mcphub.fish "${programs}/mcphub" completion fish)
put_output(${zsh_functions}/_mcphub "${programs}/mcphub" completion zsh)
put_template(share/mcphub/apparmor/mcphub apparmor-profile.in)
put_template(${user_units}/mcphub.service systemd/user.service.in)

# Only under these does systemd look for a system's units.
if(prefix MATCHES "^/usr(/local)?$")
  put_template(lib/systemd/system/mcphub.service systemd/system.service.in)
  put_template(lib/sysusers.d/mcphub.conf systemd/sysusers.conf)
  put_template(sbin/mcphub-admin systemd/mcphub-admin.in OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
  put_template(share/man/man8/mcphub-admin.8 man/mcphub-admin.8)
endif()
