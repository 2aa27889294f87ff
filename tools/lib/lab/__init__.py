# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What several guests need to form a cluster: a private link, and an etcd on the host."""
