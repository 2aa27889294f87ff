# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
pkg_check_modules(NETISO_CURL REQUIRED IMPORTED_TARGET libcurl>=7.85)
syscallbpf_add_bpf(netiso_cluster_programs cluster/bpf/cluster.bpf.c INCLUDE_DIRECTORIES .)

add_library(netiso_store STATIC
	cluster/etcd.c cluster/etcd_entries.c cluster/etcd_roll_call.c cluster/gateway.c
	cluster/http.c cluster/layout.c cluster/member.c)
target_link_libraries(netiso_store PUBLIC
	netiso_pod PkgConfig::NETISO_CURL PkgConfig::NETISO_LIBRARIES resolv)

target_sources(netisod PRIVATE
	cluster/ahead.c cluster/border.c cluster/calls.c cluster/channels.c cluster/devices.c
	cluster/duty.c cluster/follower.c cluster/maps.c cluster/membership.c cluster/options.c
	cluster/peers.c cluster/ports.c cluster/programs.c cluster/promises.c cluster/report.c
	cluster/routes.c cluster/rtnl.c cluster/sessions.c cluster/settings.c)
target_link_libraries(netisod PRIVATE netiso_cluster_programs netiso_store)

if(SYSCALLBPF_TESTS)
	add_executable(netiso-store-client tests/long/store/client.c)
	target_link_libraries(netiso-store-client PRIVATE netiso_store)
endif()
