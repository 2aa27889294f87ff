# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

add_library(syscallbpf_objects OBJECT
	src/attach.c
	src/attachment.c
	src/bundle.c
	src/cgroup.c
	src/cgroup_end.c
	src/cgroup_self.c
	src/error.c
	src/events.c
	src/globals.c
	src/hooks.c
	src/image.c
	src/image_btf.c
	src/inherit.c
	src/keep.c
	src/kernel.c
	src/links.c
	src/load.c
	src/map.c
	src/map_bulk.c
	src/object.c
	src/pin_dir.c
	src/pin_map.c
	src/pin_read.c
	src/pin_write.c
	src/program.c
	src/query.c
	src/refusal.c
	src/relay.c
	src/replace.c
	src/section.c
	src/spawn.c
	src/syscalls.c
	src/witness.c
)
set_target_properties(syscallbpf_objects PROPERTIES
	C_VISIBILITY_PRESET hidden
	POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(syscallbpf_objects PRIVATE
	_FILE_OFFSET_BITS=64 SYSCALLBPF_VERSION="${PROJECT_VERSION}")
target_include_directories(syscallbpf_objects PRIVATE include)
target_link_libraries(syscallbpf_objects PRIVATE
	syscallbpf::bpf_headers PkgConfig::SYSCALLBPF_LIBBPF PkgConfig::SYSCALLBPF_LIBSECCOMP)

add_library(syscallbpf_shared SHARED $<TARGET_OBJECTS:syscallbpf_objects>)
add_library(syscallbpf_static STATIC $<TARGET_OBJECTS:syscallbpf_objects>)
add_library(syscallbpf::syscallbpf ALIAS syscallbpf_shared)
add_library(syscallbpf::static ALIAS syscallbpf_static)

foreach(library syscallbpf_shared syscallbpf_static)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME syscallbpf)
	target_include_directories(${library} INTERFACE
		$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
	target_link_libraries(${library}
		PUBLIC syscallbpf::bpf_headers PkgConfig::SYSCALLBPF_LIBBPF
		PRIVATE PkgConfig::SYSCALLBPF_LIBSECCOMP)
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libsyscallbpf.map)
set_target_properties(syscallbpf_static PROPERTIES EXPORT_NAME static)
set_target_properties(syscallbpf_shared PROPERTIES
	EXPORT_NAME syscallbpf
	VERSION ${PROJECT_VERSION}
	SOVERSION 0
	INSTALL_RPATH ""
	LINK_DEPENDS ${version_script})
target_link_options(syscallbpf_shared PRIVATE
	LINKER:--version-script=${version_script} LINKER:--no-undefined-version)

if(SYSCALLBPF_INSTALL)
	include(${PROJECT_SOURCE_DIR}/cmake/SyscallbpfInstall.cmake)
endif()

if(SYSCALLBPF_TESTS)
	add_subdirectory(tests)
endif()
