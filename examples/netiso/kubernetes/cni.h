/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The CNI plugin of the RuntimeClass. It makes the pod that a sandbox's containers then join. */
#ifndef NETISO_KUBERNETES_CNI_H
#define NETISO_KUBERNETES_CNI_H

/* netisod is the plugin when it is called by this name. */
#define CNI_PLUGIN "netiso-cni"
#define CNI_VERSION "1.0.0"

/* Returns the status to exit with. */
int cni_main(void);

#endif /* NETISO_KUBERNETES_CNI_H */
