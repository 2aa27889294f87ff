# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# find_package(syscallbpf) gives:
#   syscallbpf::syscallbpf   the shared library
#   syscallbpf::static       the static library
#   syscallbpf::bpf_headers  the include path of BPF programs
#   syscallbpf_add_bpf()     from a .bpf.c file to an object and a skeleton

cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/SyscallbpfDependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SyscallbpfTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SyscallbpfAddBpf.cmake")
