# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The machine, and the QEMU command line that makes it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    kernel: Path
    cpus: int = 2
    memory: str = "2G"
    icount: bool = False
    parallel: bool = False
    # For the debug kernel, which under emulation can spend all of its time on timer ticks. While it
    # is busy, its clock then follows the instructions that it has run instead of the host's.
    slow: bool = False
    shares: Sequence[Path] = ()
    kernel_arguments: Sequence[str] = ()
    qemu_arguments: Sequence[str] = ()


def _has_kvm() -> bool:
    # Some virtual machines have a /dev/kvm whose guests hang. Their CPUs lack these flags.
    flags = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return bool(flags) and os.access("/dev/kvm", os.R_OK | os.W_OK)


def _quote(path: Path) -> str:
    return str(path).replace(",", ",,")


def _export(tag: str, path: Path, options: str = "") -> list[str]:
    return [
        *(
            "-fsdev",
            f"local,id={tag},path={_quote(path)},security_model=none,multidevs=remap{options}",
        ),
        *("-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"),
    ]


def _host_tsc_khz() -> int:
    """On x86, Linux derives BogoMIPS from the counter: two for each MHz."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    bogomips = next(line for line in lines if line.startswith("bogomips"))
    return round(float(bogomips.partition(":")[2]) * 500)


def command(
    machine: Machine, initramfs: Path, console: Path, ports: Sequence[int], terminal: bool
) -> list[str]:
    """`ports` are sockets for the guest's stdin, stdout and stderr."""
    # Level 5 shows warnings and worse. Under emulation, every line printed costs time.
    kernel_arguments = ["console=ttyS0", "loglevel=5", "panic=-1", "oops=panic", "hostname=guest"]
    # A busy host makes the guest's checks of its clocks fail.
    kernel_arguments += ["tsc=reliable", "no_timer_check"]
    # Interpreting ACPI's interrupt routing takes the debug kernel minutes, and virtio uses MSI.
    kernel_arguments += ["pci=noacpi", "dummy.numdummies=0"]
    # With a thread for each CPU, QEMU 7.2 can run a stale translation of code that the kernel is
    # patching, and the guest dies on an int3. Five-level paging slows the emulated MMU. With ERMS,
    # copies would go a byte at a time, which is slow and counts as an instruction for each.
    threads = "multi" if machine.parallel else "single"
    cpu = ["-accel", f"tcg,thread={threads}", "-cpu", "max,la57=off,erms=off"]
    if machine.icount:
        cpu += ["-icount", "shift=0,sleep=off"]
        kernel_arguments.append("tsc_early_khz=1000000")
    elif _has_kvm():
        cpu = ["-accel", "kvm", "-cpu", "host"]
    elif machine.slow and not machine.parallel:
        cpu += ["-icount", "shift=0"]
        kernel_arguments.append("tsc_early_khz=1000000")
    else:
        # The guest reads the host's counter, and on a busy host it measures that tenfold wrong.
        kernel_arguments.append(f"tsc_early_khz={_host_tsc_khz()}")

    # The guest must not outlive the tool, even if that is killed.
    line = ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", *cpu]
    line += ["-machine", "pc,i8042=off"]
    line += ["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
    line += ["-smp", str(machine.cpus), "-m", machine.memory]
    line += ["-kernel", str(machine.kernel), "-initrd", str(initramfs)]
    line += ["-append", " ".join([*kernel_arguments, *machine.kernel_arguments])]
    line += ["-chardev", f"file,id=console,path={_quote(console)}", "-serial", "chardev:console"]
    # init.sh expects this to be the first virtio device.
    line += ["-device", "virtio-serial-pci,max_ports=4"]
    for number, descriptor in enumerate(ports, 1):
        line += ["-chardev", f"socket,id=port{number},fd={descriptor}"]
        line += ["-device", f"virtserialport,chardev=port{number},nr={number}"]
    if terminal:
        line += ["-chardev", "stdio,id=terminal,signal=off"]
        line += ["-device", "virtconsole,chardev=terminal,nr=0"]
    line += _export("host", Path("/"), ",readonly=on")
    for index, share in enumerate(machine.shares):
        line += _export(f"rw{index}", share)
    return [*line, *machine.qemu_arguments]
