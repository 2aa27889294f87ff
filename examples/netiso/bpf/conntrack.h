/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Linux's values for a packet's _nfct, and for the status of the connection that it points to. */
#ifndef NETISO_BPF_CONNTRACK_H
#define NETISO_BPF_CONNTRACK_H

#define CONNTRACK_INFO 7UL /* the low bits of _nfct */
#define CONNTRACK_IS_REPLY 3

#define CONNTRACK_SOURCE_NAT 0x10
#define CONNTRACK_DESTINATION_NAT 0x20
#define CONNTRACK_NAT (CONNTRACK_SOURCE_NAT | CONNTRACK_DESTINATION_NAT)

#endif /* NETISO_BPF_CONNTRACK_H */
