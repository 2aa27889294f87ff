# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# What the library's targets link to, in this tree and in an installed package.

find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSCALLBPF_LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)
pkg_check_modules(SYSCALLBPF_LIBSECCOMP REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
