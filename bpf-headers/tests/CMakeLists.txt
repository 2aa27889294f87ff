# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

# This build gives the skeleton. The ones under test come from ./run, which needs the built kernel.
syscallbpf_add_bpf(header-probes probes.bpf.c)

add_executable(test-bpf-headers builds.c test_cmsg.c test_context.c test_inet.c test_ip.c
	test_netlink.c test_path.c test_socket.c test_text.c test_unix.c)
target_compile_definitions(test-bpf-headers PRIVATE
	PROBE_BUILDS="${CMAKE_CURRENT_BINARY_DIR}/builds")
# Tables of cases name only the members that matter.
target_compile_options(test-bpf-headers PRIVATE -Wno-missing-field-initializers)
target_link_libraries(test-bpf-headers PRIVATE
	header-probes selftest_harness syscallbpf::syscallbpf syscallbpf::bpf_headers)
