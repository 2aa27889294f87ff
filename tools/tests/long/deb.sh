#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Package the guest's configuration, install and remove the package in a guest, and run the
# selftests on the kernel that it installed.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tools/kernel deb "$(dirname "$(tools/kernel build)")/config" --output "$scratch" >&2
echo 1..3
echo ok 1 the package builds

# The hooks are the host's, and would build an initramfs and look for a boot loader.
# shellcheck disable=SC2016 # expanded in the guest
tools/vm --timeout 900 --rw "$scratch" -- sh -ec '
	rm -rf /etc/kernel
	dpkg --install "$0"/linux-image-*.deb
	cp /boot/vmlinuz-*-syscallbpf "$0/vmlinuz"
	dpkg --purge "$(dpkg-deb --field "$0"/linux-image-*.deb Package)"
	! ls /boot/*-syscallbpf 2>/dev/null' "$scratch" >&2
echo ok 2 the package installs, and purging it empties /boot again

tools/vm --timeout 300 --kernel "$scratch/vmlinuz" -- uname -r | grep -q -- '-syscallbpf$'
echo ok 3 its kernel boots under its own name

tools/test --kernel "$scratch/vmlinuz" kernel
