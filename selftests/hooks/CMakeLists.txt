# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
pkg_check_modules(LIBURING REQUIRED IMPORTED_TARGET liburing>=2.3)
find_package(Threads REQUIRED)

syscallbpf_add_bpf(selftest_puppet rig/puppet.bpf.c)
syscallbpf_add_bpf(selftest_helpers rules/helpers.bpf.c)
syscallbpf_add_bpf(selftest_guard stress/guard.bpf.c)

file(GLOB sources CONFIGURE_DEPENDS main.c cpython/*.c matrix/*.c rig/*.c rules/*.c stress/*.c)
list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
add_executable(selftest-hooks ${sources})
target_include_directories(selftest-hooks PRIVATE rig ${PROJECT_SOURCE_DIR}/include/uapi)
target_link_libraries(selftest-hooks PRIVATE
	selftest_harness selftest_puppet selftest_helpers selftest_guard
	PkgConfig::LIBURING Threads::Threads)
# 32-bit calls need the program's data below 4 GiB.
target_link_options(selftest-hooks PRIVATE -no-pie)
# Optimising the tests would take longer than it saves.
target_compile_options(selftest-hooks PRIVATE -Og)

add_executable(selftest-hooks-i386 i386.c)
target_compile_options(selftest-hooks-i386 PRIVATE -m32)
target_link_options(selftest-hooks-i386 PRIVATE -m32 -static)
add_dependencies(selftest-hooks selftest-hooks-i386)

configure_file(cpython/results.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/selftest-hooks-cpython.py
	COPYONLY)
