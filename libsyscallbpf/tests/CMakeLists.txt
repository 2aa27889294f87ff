# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

add_library(libsyscallbpf_test_objects INTERFACE)
target_compile_definitions(libsyscallbpf_test_objects INTERFACE
	OBJECTS="${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(libsyscallbpf_test_objects INTERFACE .)
target_link_libraries(libsyscallbpf_test_objects INTERFACE syscallbpf::static PkgConfig::CRITERION)

function(test_object name source)
	syscallbpf_add_bpf(sdk_test_${name} bpf/${source}.bpf.c NAME ${name} ${ARGN})
	target_link_libraries(libsyscallbpf_test_objects INTERFACE sdk_test_${name})
endfunction()

function(single_program name section context)
	test_object(${name} single NO_SKELETON
		COMPILE_DEFINITIONS "SECTION=\"${section}\"" CONTEXT=${context} ${ARGN})
endfunction()

test_object(faults faults)
test_object(mixed mixed NO_SKELETON)
test_object(toolbox toolbox NO_SKELETON)
foreach(release 1 2 3)
	test_object(service${release} service COMPILE_DEFINITIONS RELEASE=${release})
endforeach()

foreach(release 1 2)
	test_object(tail${release} tail NO_SKELETON COMPILE_DEFINITIONS RELEASE=${release})
endforeach()

set(bind bpf_cgroup_syscall_bind)
set(raw bpf_cgroup_syscall_raw)
single_program(answer_raw cgroup/syscall_raw/sched_get_priority_max ${raw} ANSWER=3000)
single_program(call_missing cgroup/syscall_bind ${bind} CALL_MISSING)
single_program(fake_root cgroup/syscall_raw/setgroups,setresgid,setresuid,prctl,write,capset ${raw}
	ANSWER=0)
single_program(pass_socket cgroup/syscall_socket bpf_cgroup_syscall_socket)
single_program(refuse_exec_and_write cgroup/syscall_raw/execve,write ${raw} ANSWER=-EDOM)
single_program(refuse_addressed cgroup/syscall_sendmsg/address,control bpf_cgroup_syscall_sendmsg
	ANSWER=-EDOM)
single_program(return_errno cgroup/syscall_bind ${bind} RETURN_ERRNO)
single_program(stock_context cgroup/syscall_bind bpf_sock_addr)
single_program(stock_section cgroup/bind4 ${bind})
single_program(switched_off ?cgroup/syscall_bind ${bind})
single_program(typed_with_names cgroup/syscall_bind/bind ${bind})
single_program(typo_hook cgroup/syscall_bnid ${bind})
single_program(typo_kind cgroup/syscall_lookup/proc,sys bpf_cgroup_syscall_lookup)
single_program(typo_prefix cgroup/sycall_bind bpf_cgroup_syscall)
single_program(typo_syscall cgroup/syscall_raw/read,wirte ${raw})
single_program(untyped_syscall cgroup/syscall_mkdir ${raw})
single_program(write_read_only cgroup/syscall_bind ${bind} WRITE_READ_ONLY)
single_program(wrong_context cgroup/syscall_bind bpf_cgroup_syscall_socket)

# These are quick enough to run under the sanitizers always, with their own copy of the library.
get_target_property(sources syscallbpf_objects SOURCES)
list(TRANSFORM sources PREPEND ../)
add_executable(libsyscallbpf-host-tests host/names.c host/opening.c host/options.c ${sources})
target_compile_definitions(libsyscallbpf-host-tests PRIVATE
	$<TARGET_PROPERTY:syscallbpf_objects,COMPILE_DEFINITIONS>)
target_compile_options(libsyscallbpf-host-tests PRIVATE
	-O0 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(libsyscallbpf-host-tests PRIVATE -fsanitize=address,undefined)
target_link_libraries(libsyscallbpf-host-tests PRIVATE libsyscallbpf_test_objects)
add_test(NAME libsyscallbpf COMMAND libsyscallbpf-host-tests)

add_executable(libsyscallbpf-kernel-tests
	kernel/attaching.c
	kernel/cgroups.c
	kernel/faults.c
	kernel/fixture.c
	kernel/injector.c
	kernel/loading.c
	kernel/maps.c
	kernel/pins.c
	kernel/replacing.c)
target_link_libraries(libsyscallbpf-kernel-tests PRIVATE libsyscallbpf_test_objects)
foreach(function malloc calloc realloc strdup symlink bpf_obj_pin bpf_link_detach bpf_link_update
		renameat2 unlink)
	target_link_options(libsyscallbpf-kernel-tests PRIVATE LINKER:--wrap=${function})
endforeach()
