# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# Installs the SDK. It can be moved afterwards: nothing in it names the prefix.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/syscallbpf)
# Not include/linux: a patched kernel's own header package has the same file there.
set(uapi_dir ${CMAKE_INSTALL_INCLUDEDIR}/syscallbpf/uapi)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libsyscallbpf-dev)
install(TARGETS syscallbpf_shared syscallbpf_static EXPORT syscallbpf
	LIBRARY COMPONENT libsyscallbpf NAMELINK_COMPONENT libsyscallbpf-dev)
install(TARGETS syscallbpf_bpf_headers EXPORT syscallbpf
	INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${uapi_dir})
install(FILES ${PROJECT_SOURCE_DIR}/libsyscallbpf/include/syscallbpf.h
	${PROJECT_SOURCE_DIR}/bpf-headers/syscallbpf.bpf.h TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/bpf-headers/syscallbpf TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/uapi/linux DESTINATION ${uapi_dir})
install(FILES ${PROJECT_SOURCE_DIR}/libsyscallbpf/libsyscallbpf.3
	DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

install(EXPORT syscallbpf NAMESPACE syscallbpf:: FILE SyscallbpfTargets.cmake
	DESTINATION ${package_dir})
write_basic_package_version_file(syscallbpfConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES
	${CMAKE_CURRENT_BINARY_DIR}/syscallbpfConfigVersion.cmake
	${CMAKE_CURRENT_LIST_DIR}/syscallbpfConfig.cmake
	${CMAKE_CURRENT_LIST_DIR}/SyscallbpfAddBpf.cmake
	${CMAKE_CURRENT_LIST_DIR}/SyscallbpfDependencies.cmake
	DESTINATION ${package_dir})

# "cmake --install --prefix" chooses the prefix after this file is written. A distribution's /usr
# stays literal, so that pkg-config recognises and drops its system directories.
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
	set(pc_prefix /usr)
else()
	file(RELATIVE_PATH up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
	string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${up}")
	# A program then runs without LD_LIBRARY_PATH, as one built with CMake does.
	set(pc_rpath " -Wl,-rpath,\${libdir}")
endif()
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
syscallbpf_target_flags(pc_bpf_flags)
list(JOIN pc_bpf_flags " " pc_bpf_flags)
configure_file(${CMAKE_CURRENT_LIST_DIR}/libsyscallbpf.pc.in libsyscallbpf.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libsyscallbpf.pc
	DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
