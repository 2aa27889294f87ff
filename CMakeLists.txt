# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
cmake_minimum_required(VERSION 3.21)
project(syscallbpf
	VERSION 0.1.0
	DESCRIPTION "Rewrite or answer the syscalls of a cgroup with eBPF"
	LANGUAGES C)

include(GNUInstallDirs)

# A project that embeds this one gets the SDK and nothing else.
option(SYSCALLBPF_COMMAND "Build the syscallbpf command" ${PROJECT_IS_TOP_LEVEL})
option(SYSCALLBPF_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SYSCALLBPF_NETISO "Build netiso" ${PROJECT_IS_TOP_LEVEL})
option(SYSCALLBPF_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(SYSCALLBPF_TESTS "Build the tests and the kernel selftests" OFF)
option(SYSCALLBPF_WERROR "Treat warnings as errors" ${SYSCALLBPF_TESTS})
option(SYSCALLBPF_SANITIZE "Build with ASan and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL)
	if(NOT CMAKE_BUILD_TYPE)
		set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The build type" FORCE)
	endif()
	set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
	set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
	set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
	# The commands find the library in any prefix, and after the prefix is moved.
	file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
	set(CMAKE_INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
add_compile_definitions(_GNU_SOURCE=)
add_compile_options(-Wall -Wextra)
if(SYSCALLBPF_WERROR)
	add_compile_options(-Werror)
	set(SYSCALLBPF_BPF_FLAGS -Werror)
endif()
if(SYSCALLBPF_SANITIZE)
	add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
		-fno-omit-frame-pointer)
	add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/SyscallbpfDependencies.cmake)
include(cmake/SyscallbpfAddBpf.cmake)

add_library(syscallbpf_bpf_headers INTERFACE)
add_library(syscallbpf::bpf_headers ALIAS syscallbpf_bpf_headers)
set_target_properties(syscallbpf_bpf_headers PROPERTIES EXPORT_NAME bpf_headers)
target_include_directories(syscallbpf_bpf_headers INTERFACE
	$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/bpf-headers>
	$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/uapi>)

if(SYSCALLBPF_TESTS)
	enable_testing()
endif()

# Each part installs as the component of its name. debian/rules makes a package of each.
function(add_part directory)
	get_filename_component(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${directory} NAME)
	add_subdirectory(${directory})
endfunction()

add_part(libsyscallbpf)
if(SYSCALLBPF_TESTS)
	add_part(selftests)
	add_part(bpf-headers/tests)
	add_part(tools/benchmarks)
endif()
if(SYSCALLBPF_COMMAND)
	add_part(tools/syscallbpf)
endif()
if(SYSCALLBPF_EXAMPLES)
	add_part(examples)
endif()
if(SYSCALLBPF_NETISO)
	add_part(examples/netiso)
endif()
