# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
syscallbpf_add_bpf(netiso_edge edge/bpf/edge.bpf.c INCLUDE_DIRECTORIES .)
syscallbpf_add_bpf(netiso_capture edge/bpf/capture.bpf.c INCLUDE_DIRECTORIES .)

target_sources(netiso_pod PRIVATE edge/control.c edge/publish.c edge/reserved.c)
target_sources(netisod PRIVATE
	edge/border.c edge/capture.c edge/exempt.c edge/guards.c edge/install.c edge/report.c
	edge/resolver.c edge/sweep.c)
target_link_libraries(netisod PRIVATE netiso_edge netiso_capture)
