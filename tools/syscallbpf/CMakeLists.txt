# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSCALLBPF_JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)

syscallbpf_add_bpf(syscallbpf_tracer trace/tracer.bpf.c)

# Apart from the rest, so that the tests can link to it.
add_library(syscallbpf_values STATIC
	output.c
	value_address.c
	value_format.c
	value_parse.c
	value_type.c)
target_include_directories(syscallbpf_values INTERFACE .)
target_link_libraries(syscallbpf_values PUBLIC syscallbpf::syscallbpf PkgConfig::SYSCALLBPF_JANSSON)

add_executable(syscallbpf_command
	attach.c
	detach.c
	job.c
	keeper.c
	list.c
	main.c
	map.c
	object.c
	pins.c
	probe.c
	run.c
	typed_map.c
	user.c
	trace/call.c
	trace/constants.c
	trace/log.c
	trace/memory.c
	trace/rewrite.c
	trace/signal.c
	trace/signatures.c
	trace/trace.c
	trace/tracer.c)
set_target_properties(syscallbpf_command PROPERTIES OUTPUT_NAME syscallbpf)
target_link_libraries(syscallbpf_command PRIVATE syscallbpf_values syscallbpf_tracer)

if(SYSCALLBPF_INSTALL)
	install(TARGETS syscallbpf_command)
	install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
	install(FILES completion.bash RENAME syscallbpf
		DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

if(SYSCALLBPF_TESTS)
	add_subdirectory(tests)
endif()
