# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

add_library(selftest_harness STATIC
	harness/checks.c
	harness/kernel_btf.c
	harness/runner.c
	harness/sandbox.c)
target_include_directories(selftest_harness PUBLIC harness)
# Tests are mostly callbacks, whose signatures are fixed.
target_compile_options(selftest_harness PUBLIC -Wno-unused-parameter)
target_link_libraries(selftest_harness PUBLIC PkgConfig::SYSCALLBPF_LIBBPF)
add_subdirectory(portspace)

# The hook tests enter the kernel through x86's three ABIs, on a stack that ASan cannot follow.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT SYSCALLBPF_SANITIZE)
	add_subdirectory(hooks)
endif()
