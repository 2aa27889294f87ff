# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
target_sources(netiso_pod PRIVATE pod/containers.c)
target_sources(netisod PRIVATE command/run.c runtime/adopt.c)

# Runs for every call of runc, so it has none of netisod's libraries.
pkg_check_modules(NETISO_JSON_C REQUIRED IMPORTED_TARGET json-c)
add_executable(netiso-runc
	command/fail.c runtime/bundle.c runtime/hook.c runtime/names.c runtime/runc.c)
target_include_directories(netiso-runc PRIVATE .)
target_compile_definitions(netiso-runc PRIVATE _GNU_SOURCE=)
target_link_libraries(netiso-runc PRIVATE PkgConfig::NETISO_JSON_C)
add_dependencies(netiso netiso-runc)

if(SYSCALLBPF_INSTALL OR PROJECT_IS_TOP_LEVEL)
	install(TARGETS netiso-runc)
	install(FILES man/netiso-runc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
