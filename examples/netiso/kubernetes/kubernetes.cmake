# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
syscallbpf_add_bpf(netiso_forward kubernetes/forward.bpf.c)
add_library(netiso_kubernetes STATIC
	kubernetes/api.c kubernetes/object.c kubernetes/store.c kubernetes/translate.c)
target_link_libraries(netiso_kubernetes PUBLIC netiso_store)
target_sources(netisod PRIVATE
	kubernetes/cni.c kubernetes/containerd.c kubernetes/enforce.c kubernetes/files.c
	kubernetes/install.c kubernetes/mirror.c kubernetes/rules.c kubernetes/sandbox.c
	runtime/names.c)
target_link_libraries(netisod PRIVATE netiso_forward netiso_kubernetes)

add_executable(netiso-forwarder kubernetes/forwarder.c)
target_include_directories(netiso-forwarder PRIVATE .)
add_dependencies(netiso netiso-forwarder)
file(GENERATE OUTPUT $<TARGET_FILE_DIR:netiso>/netiso-image
	INPUT ${CMAKE_CURRENT_LIST_DIR}/netiso-image USE_SOURCE_PERMISSIONS)

if(SYSCALLBPF_INSTALL OR PROJECT_IS_TOP_LEVEL)
	install(TARGETS netiso-forwarder DESTINATION ${CMAKE_INSTALL_BINDIR})
	install(PROGRAMS kubernetes/netiso-image DESTINATION ${CMAKE_INSTALL_BINDIR})
	install(FILES man/netiso-forwarder.1 man/netiso-image.1
		DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
	install(FILES kubernetes/netiso.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/netiso)
endif()

if(SYSCALLBPF_TESTS)
	add_executable(netiso-test-translate tests/kubernetes/translate.c)
	add_executable(netiso-test-store tests/kubernetes/store.c)
	target_link_libraries(netiso-test-translate PRIVATE netiso_kubernetes)
	target_link_libraries(netiso-test-store PRIVATE netiso_kubernetes)
endif()
