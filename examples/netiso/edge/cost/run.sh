#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# What the host's own traffic pays for netiso. Run it under `tools/vm --icount`.
set -eu

ip netns add far
ip -batch - <<END
link add uplink up type veth peer name downlink netns far
address add 203.0.113.1/24 dev uplink
address add 2001:db8::1/64 dev uplink nodad
END
ip -netns far -batch - <<END
link set downlink up
address add 203.0.113.2/24 dev downlink
address add 2001:db8::2/64 dev downlink nodad
END

measure() {
	echo "$1, IPv4 link:$(netiso-round-trip /run/netns/far 203.0.113.2)"
	echo "$1, IPv6 link:$(netiso-round-trip /run/netns/far 2001:db8::2)"
	echo "$1, loopback:$(netiso-round-trip /proc/self/ns/net 127.0.0.1)"
}

measure "before up"
netiso up
measure "up"
netiso run --tenant first -- true
measure "after a tenant"
netiso down
measure "down"
