# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
cmake_minimum_required(VERSION 3.21)
project(uname-spoof C)

if(PROJECT_IS_TOP_LEVEL)
	find_package(syscallbpf REQUIRED)
endif()

syscallbpf_add_bpf(uname-spoof uname-spoof.bpf.c NO_SKELETON)
