# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
cmake_minimum_required(VERSION 3.21)
project(netiso VERSION 0.1.0 LANGUAGES C)

include(GNUInstallDirs)
if(NOT TARGET syscallbpf::syscallbpf)
	find_package(syscallbpf REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(NETISO_LIBRARIES REQUIRED IMPORTED_TARGET libmnl jansson)

syscallbpf_add_bpf(netiso_programs bpf/netiso.bpf.c INCLUDE_DIRECTORIES .)
syscallbpf_add_bpf(netiso_ranges bpf/ranges.bpf.c INCLUDE_DIRECTORIES .)
syscallbpf_add_bpf(netiso_sockets inspect/sockets.bpf.c INCLUDE_DIRECTORIES .)

add_library(netiso_pod STATIC
	command/fail.c command/rm.c command/usage.c
	edge/links.c pod/tenant.c
	pod/address.c pod/control.c pod/members.c pod/pod.c pod/process.c pod/state.c)
target_include_directories(netiso_pod PUBLIC .)
target_compile_definitions(netiso_pod PUBLIC _GNU_SOURCE= NETISO_VERSION="${PROJECT_VERSION}")
find_library(NETISO_LIBMD libmd.a REQUIRED)
target_link_libraries(netiso_pod PUBLIC syscallbpf::static ${NETISO_LIBMD})

# Starts and removes pods. Loading the C library would be a quarter of that, so it is static. It
# takes the archives alone, since it calls nothing that needs the shared libraries behind those.
add_executable(netiso command/netiso.c command/run.c)
target_compile_definitions(netiso PRIVATE
	NETISO_STATIC $<TARGET_PROPERTY:netiso_pod,INTERFACE_COMPILE_DEFINITIONS>)
target_include_directories(netiso PRIVATE
	$<TARGET_PROPERTY:netiso_pod,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(netiso PRIVATE
	$<TARGET_FILE:netiso_pod> $<TARGET_FILE:syscallbpf::static> ${NETISO_LIBMD})
target_link_options(netiso PRIVATE LINKER:--gc-sections
	$<$<NOT:$<BOOL:${SYSCALLBPF_SANITIZE}>>:-static-pie>)
# A static program crashes if it has a search path.
set_target_properties(netiso PROPERTIES INSTALL_RPATH "" SKIP_BUILD_RPATH ON)

# The same for --user, since only the shared C library can look accounts up as the host does.
add_executable(netiso-user command/netiso.c command/run.c pod/user.c)
target_link_libraries(netiso-user PRIVATE netiso_pod)
target_link_options(netiso-user PRIVATE LINKER:--as-needed,--gc-sections)

add_executable(netisod
	command/netisod.c command/doctor.c command/list.c command/logs.c command/up.c
	agent/agent.c agent/hosts.c agent/inodes.c agent/logs.c agent/loop.c agent/reaper.c
	node/backing.c pod/user.c
	node/host.c node/network.c node/node.c node/programs.c)
target_link_libraries(netisod PRIVATE
	netiso_pod netiso_programs netiso_ranges PkgConfig::NETISO_LIBRARIES)
target_sources(netisod PRIVATE node/link.c node/loopback.c node/view.c)
target_sources(netisod PRIVATE inspect/sockets.c)
target_link_libraries(netisod PRIVATE netiso_sockets)
add_dependencies(netiso netisod netiso-user)
include(edge/edge.cmake)
include(runtime/runtime.cmake)
include(cluster/cluster.cmake)
include(kubernetes/kubernetes.cmake)

target_sources(netisod PRIVATE events/command.c events/describe.c events/notices.c events/ring.c)
include(policy/policy.cmake)

if(SYSCALLBPF_INSTALL OR PROJECT_IS_TOP_LEVEL)
	install(TARGETS netiso netisod netiso-user)
	install(FILES man/netiso.1 man/netisod.1 man/netiso-user.1
		DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
	install(FILES netiso.service DESTINATION lib/systemd/system)
endif()

if(SYSCALLBPF_TESTS)
	add_subdirectory(tests/differential/roads)
	add_executable(netiso-resident tests/long/scale/resident.c)
	target_link_options(netiso-resident PRIVATE -static)
endif()
