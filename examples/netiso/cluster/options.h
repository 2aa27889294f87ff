/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The options of "netiso up" that make the node part of a cluster. */
#ifndef NETISO_CLUSTER_OPTIONS_H
#define NETISO_CLUSTER_OPTIONS_H

#include "cluster/settings.h"

enum {
	OPTION_ETCD = 0x100,
	OPTION_ETCD_CA,
	OPTION_ETCD_CERT,
	OPTION_ETCD_KEY,
	OPTION_KUBERNETES,
	OPTION_NODE_IP,
	OPTION_NODE_PREFIX,
	OPTION_TRANSPORT,
	OPTION_FAST_PORTS,
	OPTION_MTU,
	OPTION_PAST_CLUSTER,
};

/* clang-format off */
#define CLUSTER_OPTIONS \
	{ "etcd", required_argument, NULL, OPTION_ETCD }, \
	{ "etcd-ca", required_argument, NULL, OPTION_ETCD_CA }, \
	{ "etcd-cert", required_argument, NULL, OPTION_ETCD_CERT }, \
	{ "etcd-key", required_argument, NULL, OPTION_ETCD_KEY }, \
	{ "kubernetes", required_argument, NULL, OPTION_KUBERNETES }, \
	{ "node-ip", required_argument, NULL, OPTION_NODE_IP }, \
	{ "node-prefix", required_argument, NULL, OPTION_NODE_PREFIX }, \
	{ "transport", required_argument, NULL, OPTION_TRANSPORT }, \
	{ "fast-ports", required_argument, NULL, OPTION_FAST_PORTS }, \
	{ "mtu", required_argument, NULL, OPTION_MTU }
/* clang-format on */

/* Notes @option if it is one of these. */
int cluster_option(int option, const char *value);

/* Whether any was given. */
bool cluster_options_given(void);

/* Changes @settings, which are zeros or a running node's, by the options that were given. */
int cluster_options_apply(struct settings *settings);

#endif /* NETISO_CLUSTER_OPTIONS_H */
