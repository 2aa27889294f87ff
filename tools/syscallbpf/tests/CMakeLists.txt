# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

syscallbpf_add_bpf(syscallbpf_test_types types.bpf.c NO_SKELETON)

add_executable(syscallbpf-value-tests values.c)
target_compile_definitions(syscallbpf-value-tests PRIVATE
	TYPES_OBJECT="$<TARGET_PROPERTY:syscallbpf_test_types,SYSCALLBPF_OBJECT>")
target_link_libraries(syscallbpf-value-tests PRIVATE
	syscallbpf_values syscallbpf_test_types PkgConfig::CRITERION)
add_test(NAME syscallbpf-values COMMAND syscallbpf-value-tests)

foreach(bits 32 64)
	add_executable(syscallbpf-calls${bits} calls.c)
	target_compile_options(syscallbpf-calls${bits} PRIVATE -m${bits} -fno-sanitize=all)
	target_link_options(syscallbpf-calls${bits} PRIVATE -m${bits} -fno-sanitize=all -static)
endforeach()
