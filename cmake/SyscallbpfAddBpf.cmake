# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# syscallbpf_add_bpf(<target> <source.bpf.c>
#                    [NAME <name>] [NO_SKELETON] [COMPILER <clang>]
#                    [INCLUDE_DIRECTORIES <dir>...] [COMPILE_DEFINITIONS <def>...]
#                    [COMPILE_OPTIONS <flag>...] [DEPENDS <file or target>...])
#
# Builds <name>.bpf.o and <name>.skel.h, which declares struct <name>_bpf, in the current binary
# directory. <name> is the source's name without ".bpf.c". Whatever links to <target> can
# include the skeleton. The target's property SYSCALLBPF_OBJECT is the object's path.

# Sets <out> to what any BPF program needs in order to be compiled for this machine.
function(syscallbpf_target_flags out)
	set(arch ${CMAKE_SYSTEM_PROCESSOR})
	string(REGEX REPLACE "^(x86_64|amd64|i.86)$" x86 arch ${arch})
	string(REPLACE aarch64 arm64 arch ${arch})
	set(flags -D__TARGET_ARCH_${arch})
	# <linux/types.h> needs <asm/types.h>, which clang does not look for when it targets BPF.
	if(CMAKE_LIBRARY_ARCHITECTURE)
		list(APPEND flags -idirafter${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
	endif()
	set(${out} ${flags} PARENT_SCOPE)
endfunction()

function(syscallbpf_add_bpf target source)
	cmake_parse_arguments(PARSE_ARGV 2 arg "NO_SKELETON" "NAME;COMPILER"
		"INCLUDE_DIRECTORIES;COMPILE_DEFINITIONS;COMPILE_OPTIONS;DEPENDS")
	# bpftool 7.1 cannot link two files that call the same kernel function.
	if(arg_UNPARSED_ARGUMENTS)
		message(FATAL_ERROR "syscallbpf_add_bpf(${target}): unexpected "
			"\"${arg_UNPARSED_ARGUMENTS}\". An object has one source, which may include others.")
	endif()
	if(NOT arg_NAME)
		get_filename_component(arg_NAME "${source}" NAME_WE)
	endif()
	if(NOT arg_COMPILER)
		find_program(SYSCALLBPF_CLANG REQUIRED DOC "The compiler of BPF programs"
			NAMES clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14)
		set(arg_COMPILER "${SYSCALLBPF_CLANG}")
	endif()
	find_program(SYSCALLBPF_BPFTOOL bpftool REQUIRED PATHS /usr/sbin /sbin DOC "bpftool")

	syscallbpf_target_flags(flags)
	# No -ffile-prefix-map: clang 14 would not find the lines that the verifier quotes.
	list(APPEND flags -target bpf -mcpu=v3 -O2 -g -Wall ${SYSCALLBPF_BPF_FLAGS})
	foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
		get_filename_component(directory "${directory}" ABSOLUTE)
		list(APPEND flags "-I${directory}")
	endforeach()
	set(headers "$<TARGET_PROPERTY:syscallbpf::bpf_headers,INTERFACE_INCLUDE_DIRECTORIES>")
	list(APPEND flags "-I$<JOIN:${headers},$<SEMICOLON>-I>")
	foreach(directory IN LISTS SYSCALLBPF_LIBBPF_INCLUDE_DIRS)
		list(APPEND flags "-I${directory}")
	endforeach()
	list(TRANSFORM arg_COMPILE_DEFINITIONS PREPEND -D)
	list(APPEND flags ${arg_COMPILE_DEFINITIONS} ${arg_COMPILE_OPTIONS})

	set(work "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.bpf")
	file(MAKE_DIRECTORY "${work}")
	get_filename_component(source "${source}" ABSOLUTE)
	set(unit "${work}/unit.o")
	add_custom_command(OUTPUT "${unit}"
		COMMAND "${arg_COMPILER}" "${flags}" -MD -MF "${unit}.d" -c "${source}" -o "${unit}"
		DEPENDS "${source}" ${arg_DEPENDS}
		DEPFILE "${unit}.d"
		COMMENT "Compiling ${arg_NAME}.bpf.o"
		COMMAND_EXPAND_LISTS VERBATIM)

	# Linking drops DWARF, which would be most of the skeleton. BTF keeps the source lines.
	set(object "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}.bpf.o")
	add_custom_command(OUTPUT "${object}"
		COMMAND "${SYSCALLBPF_BPFTOOL}" gen object "${object}" "${unit}"
		DEPENDS "${unit}"
		COMMENT "Linking ${arg_NAME}.bpf.o"
		VERBATIM)
	set(outputs "${object}")

	if(NOT arg_NO_SKELETON)
		set(skeleton "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}.skel.h")
		string(MAKE_C_IDENTIFIER "${arg_NAME}_bpf" identifier)
		add_custom_command(OUTPUT "${skeleton}"
			COMMAND "${SYSCALLBPF_BPFTOOL}" gen skeleton "${object}" name ${identifier}
				> "${work}/skel.h"
			COMMAND "${CMAKE_COMMAND}" -E rename "${work}/skel.h" "${skeleton}"
			DEPENDS "${object}"
			COMMENT "Generating ${arg_NAME}.skel.h"
			VERBATIM)
		list(APPEND outputs "${skeleton}")
	endif()

	add_library(${target} INTERFACE ${outputs})
	target_include_directories(${target} SYSTEM INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")
	target_link_libraries(${target} INTERFACE PkgConfig::SYSCALLBPF_LIBBPF)
	set_target_properties(${target} PROPERTIES SYSCALLBPF_OBJECT "${object}")
endfunction()
