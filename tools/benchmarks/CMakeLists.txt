# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# The programs that tools/bench runs.

syscallbpf_add_bpf(bench_empty_bpf hooks/programs.bpf.c NAME empty)
syscallbpf_add_bpf(bench_counting_bpf hooks/programs.bpf.c NAME counting
	COMPILE_DEFINITIONS COUNTING)
add_executable(bench-hooks hooks/main.c hooks/calls.c hooks/bpf.c hooks/peers.c)
target_link_libraries(bench-hooks bench_empty_bpf bench_counting_bpf syscallbpf::static)

add_executable(bench-policy policy/main.c)
target_link_options(bench-policy PRIVATE -static)

add_executable(profile-command profile_command.c)
