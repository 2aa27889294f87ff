# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
cmake_minimum_required(VERSION 3.21)
project(tcp-redirect C)

if(PROJECT_IS_TOP_LEVEL)
	find_package(syscallbpf REQUIRED)
endif()

syscallbpf_add_bpf(tcp-redirect tcp-redirect.bpf.c NO_SKELETON)
