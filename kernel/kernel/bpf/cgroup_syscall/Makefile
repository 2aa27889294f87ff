# SPDX-License-Identifier: GPL-2.0

# The program type
obj-y += link.o verifier.o run.o kfuncs.o test_run.o

# The hooks
obj-y += raw.o socket.o message.o control.o netlink.o sockopt.o ioctl.o
obj-y += lookup.o open.o supply.o stat.o getdents.o uts.o
