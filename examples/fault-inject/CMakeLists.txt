# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
cmake_minimum_required(VERSION 3.21)
project(fault-inject C)

if(PROJECT_IS_TOP_LEVEL)
	find_package(syscallbpf REQUIRED)
endif()

syscallbpf_add_bpf(fault-inject-bpf fault-inject.bpf.c)
add_executable(fault-inject fault-inject.c)
target_compile_definitions(fault-inject PRIVATE _GNU_SOURCE=)
target_link_libraries(fault-inject PRIVATE fault-inject-bpf syscallbpf::syscallbpf)
