# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the headers promise at compile time."""

import re
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]
HEADERS = TOP / "bpf-headers"
FLAGS = ["-Wall", "-Werror", f"-I{HEADERS}", f"-I{TOP}/include/uapi"]
BPF = ["-target", "bpf", "-O2", "-g", "-D__TARGET_ARCH_x86"]
UMBRELLA = "#include <syscallbpf.bpf.h>\n"
LIBC = "dirent.h fcntl.h netinet/in.h netinet/tcp.h netinet/udp.h sys/socket.h sys/stat.h"

each_clang = pytest.mark.parametrize("clang", ["clang-14", "clang-19"])


def errors(source, compiler, *flags, language="c"):
    command = [compiler, *FLAGS, *flags, "-c", "-x", language, "-", "-o", "/dev/null"]
    result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    return result.stderr if result.returncode else None


def includes(names):
    return "".join(f"#include <{name}>\n" for name in names.split())


def hook(name, body):
    context = f"struct bpf_cgroup_syscall_{name} *ctx"
    return f'{UMBRELLA}SEC("cgroup/syscall_{name}") int hook({context}) {{ {body} }}'


def constants(arch):
    command = ["clang", "-E", "-dM", "-undef", f"-D__TARGET_ARCH_{arch}"]
    text = subprocess.check_output([*command, HEADERS / "syscallbpf/constants.bpf.h"], text=True)
    return dict(re.findall(r"#define ([A-Z]\w+) (.+)", text))


def test_constants_have_the_values_of_the_c_library():
    values = constants("x86")
    del values["SOCK_TYPE_MASK"]  # the kernel's own
    assert len(values) > 100
    source = includes(f"{LIBC} linux/audit.h linux/netlink.h")
    source += "".join(f'_Static_assert({n} == {v}, "{n}");\n' for n, v in values.items())
    assert errors(source, "gcc", "-D_GNU_SOURCE") is None


@pytest.mark.parametrize("header", sorted(p.name for p in HEADERS.glob("syscallbpf/*.h")))
def test_each_header_stands_alone_and_is_behind_the_umbrella(header):
    assert errors(includes(f"syscallbpf/{header}"), "clang", *BPF) is None
    guard = "SYSCALLBPF_" + header.upper().replace(".", "_")
    assert errors(f"{UMBRELLA}#ifndef {guard}\n#error\n#endif\n", "clang", *BPF) is None


@each_clang
@pytest.mark.parametrize("first", [True, False])
def test_the_usual_uapi_headers_may_come_before_or_after(clang, first):
    names = [
        "bpf",
        "errno",
        "fcntl",
        "if_ether",
        "in",
        "in6",
        "ip",
        "netlink",
        "rtnetlink",
        "stat",
        "tcp",
        "un",
    ]
    others = "".join(includes(f"linux/{name}.h") for name in names)
    assert errors(others + UMBRELLA if first else UMBRELLA + others, clang, *BPF) is None


@each_clang
def test_a_kfunc_prototype_from_a_newer_vmlinux_h_does_not_clash(clang):
    prototype = """
        struct kernel_context;
        extern int bpf_syscall_reply(struct kernel_context *, const void *, unsigned int)
            __attribute__((weak, section(".ksyms")));
    """
    source = prototype + hook("getsockopt", 'return syscallbpf_answer_text(ctx, "x");')
    assert errors(source, clang, *BPF) is None


@each_clang
def test_a_pointer_is_not_taken_for_a_string_of_eight_bytes(clang):
    source = hook("path", 'const char *s = "/long/enough"; return syscallbpf_data_equal(ctx, s);')
    assert "not a pointer" in errors(source, clang, *BPF)


@each_clang
def test_only_a_connect_or_a_send_has_a_destination(clang):
    body = "struct syscallbpf_inet to; return !syscallbpf_inet_destination(ctx, &to);"
    assert errors(hook("connect", body), clang, *BPF) is None
    assert "have a destination" in errors(hook("bind", body), clang, *BPF)


@pytest.mark.parametrize(("compiler", "language"), [("gcc", "c"), ("g++", "c++")])
def test_user_space_gets_the_types_in_their_fixed_sizes(compiler, language):
    source = includes(f"assert.h {LIBC} syscallbpf/types.h")
    source += "struct syscallbpf_ip ip = SYSCALLBPF_IP4(192, 0, 2, 255);"
    for name, size in {"ip": 16, "inet": 32, "unix": 120, "netlink": 8, "path": 4096}.items():
        source += f'static_assert(sizeof(struct syscallbpf_{name}) == {size}, "{name}");'
    assert errors(source, compiler, language=language) is None
