# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
syscallbpf_add_bpf(portspace_bpf spaces.bpf.c)
syscallbpf_add_bpf(excuse_bpf excuse.bpf.c)

add_executable(selftest-portspace
	bind.c
	border.c
	delivery.c
	diag.c
	differential.c
	endpoints.c
	excuse.c
	kfuncs.c
	lifetime.c
	main.c
	netfilter.c
	realms.c
	spaces.c
	steering.c
	tasks.c
	tcp.c
	unix.c
	world.c)
target_link_libraries(selftest-portspace PRIVATE excuse_bpf portspace_bpf selftest_harness)
