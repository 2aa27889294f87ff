# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# netiso is a product of its own, with its own switch.
add_subdirectory(fault-inject)
add_subdirectory(folder-redirect)
add_subdirectory(tcp-redirect)
add_subdirectory(uname-spoof)
