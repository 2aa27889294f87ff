# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
pkg_check_modules(NETISO_POLICY_LIBRARIES REQUIRED IMPORTED_TARGET yaml-0.1 libcap jansson)
syscallbpf_add_bpf(netiso_policy_programs policy/bpf/policy.bpf.c INCLUDE_DIRECTORIES .)

# What needs no kernel.
set(policy_files
	policy/file/denials.c policy/file/document.c policy/file/parse.c policy/file/policy.c
	policy/file/values.c policy/file/write.c policy/compile.c)

target_sources(netisod PRIVATE ${policy_files}
	policy/apply.c policy/command.c policy/describe.c policy/editions.c policy/links.c
	policy/load.c policy/lsm.c policy/metrics.c policy/resolvers.c policy/roots.c policy/site.c
	policy/symlinks.c policy/upkeep.c policy/learn/files.c policy/learn/learn.c policy/learn/network.c)
target_link_libraries(netisod PRIVATE netiso_policy_programs PkgConfig::NETISO_POLICY_LIBRARIES)

if(SYSCALLBPF_INSTALL OR PROJECT_IS_TOP_LEVEL)
	install(FILES policy/policy.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/netiso)
	install(FILES man/netiso-policy.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
endif()

if(SYSCALLBPF_TESTS)
	pkg_check_modules(NETISO_LIBURING REQUIRED IMPORTED_TARGET liburing)
	add_executable(netiso-dial tests/policy/dial.c)
	target_compile_definitions(netiso-dial PRIVATE WITH_IO_URING)
	target_link_libraries(netiso-dial PRIVATE PkgConfig::NETISO_LIBURING)
	add_executable(netiso-dial-i386 tests/policy/dial.c)
	target_compile_options(netiso-dial-i386 PRIVATE -m32)
	target_link_options(netiso-dial-i386 PRIVATE -m32 -static)
	add_library(netiso-stowaway MODULE tests/policy/stowaway.c)
	add_library(netiso-tripwire MODULE tests/policy/tripwire.c)

	pkg_check_modules(NETISO_CRITERION REQUIRED IMPORTED_TARGET criterion)
	add_executable(netiso-policy-properties ${policy_files} command/fail.c pod/address.c
		policy/tests/dns_properties.c policy/tests/policy_properties.c policy/tests/seeded.c)
	target_include_directories(netiso-policy-properties PRIVATE .)
	# The programs' callbacks have parameters that only the kernel needs.
	target_compile_options(netiso-policy-properties PRIVATE -Wno-unused-parameter)
	target_link_libraries(netiso-policy-properties PRIVATE
		PkgConfig::NETISO_POLICY_LIBRARIES PkgConfig::NETISO_CRITERION resolv)
endif()
