# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# The programs that tools/bench runs.

add_library(bench_sample STATIC sample.c)
target_include_directories(bench_sample PUBLIC .)

syscallbpf_add_bpf(bench_empty_bpf hooks/programs.bpf.c NAME empty)
syscallbpf_add_bpf(bench_counting_bpf hooks/programs.bpf.c NAME counting
	COMPILE_DEFINITIONS COUNTING)
add_executable(bench-hooks hooks/main.c hooks/calls.c hooks/bpf.c hooks/peers.c)
target_link_libraries(bench-hooks bench_empty_bpf bench_counting_bpf bench_sample syscallbpf::static)

add_executable(bench-policy policy/main.c)
target_link_libraries(bench-policy bench_sample -static)

add_executable(profile-command profile_command.c)

syscallbpf_add_bpf(bench_netkit_bpf node/netkit.bpf.c)
add_executable(bench-netkit node/netkit.c)
target_link_libraries(bench-netkit bench_netkit_bpf bench_sample syscallbpf::static)

# Static and small, so that the floor that netiso is held to is as low as it can be. They take the
# archives alone, since they call nothing that needs the shared libraries behind those.
function(add_static_driver name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES")
	add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
	foreach(archive ${arg_ARCHIVES})
		target_link_libraries(${name} $<TARGET_FILE:${archive}>)
		target_include_directories(${name} PRIVATE
			$<TARGET_PROPERTY:${archive},INTERFACE_INCLUDE_DIRECTORIES>)
	endforeach()
	target_link_libraries(${name} bench_sample -static)
endfunction()

set(networks node/networks.c node/roll_call.c node/rtnl.c)
add_static_driver(bench-work node/work.c node/files.c node/traffic.c)
add_static_driver(bench-pod node/pod.c ${networks} ARCHIVES syscallbpf_static)
if(SYSCALLBPF_NETISO)
	add_static_driver(bench-start node/start.c node/growth.c node/launch.c node/machine.c
		${networks} ARCHIVES netiso_pod syscallbpf_static)
	target_link_libraries(bench-start md)
endif()
