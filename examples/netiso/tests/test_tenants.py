# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Tenants on one node."""

import concurrent.futures
import contextlib
import ctypes
import ipaddress
import itertools
import subprocess
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_STREAM

import pytest
from harness.bpf import LOOKUP, bpf, pinned
from harness.command import PINS, attempt, failure, holdings, inspect, map_size, netiso, start
from harness.outside import remove_border
from harness.place import Place
from harness.traffic import ANY, families, kinds, reach, refusal
from harness.worlds import NODE, PODS


def pod_in(tenant, name, *options):
    """A pod with the addresses that the default tenant's pod `name` has."""
    addresses = [f"--ip={address}" for address in PODS[name]]
    full_name = f"{tenant}-{name}"
    run = ["netiso", "run", "--name", full_name, "--tenant", tenant, *addresses, *options, "--"]
    return Place(full_name, run, PODS[name])


def backing(place, family):
    return inspect(place.name)["backing"][family != AF_INET]


def backers():
    """How many backing addresses are taken."""
    tags = (ctypes.c_uint32 * 65536)()
    count = 0
    with pinned(PINS / "maps" / "backers") as fd:
        for family in map(ctypes.c_uint32, (0, 1)):
            assert bpf(LOOKUP, "I4xQQ", fd, *map(ctypes.addressof, (family, tags)))[0] == 0
            count += sum(map(bool, tags))
    return count


@pytest.fixture(scope="module")
def shared_tenants(node):
    with contextlib.ExitStack() as stack:
        wanted = ("red", "a"), ("red", "b"), ("blue", "a")
        yield [stack.enter_context(pod_in(*names)) for names in wanted]


@pytest.fixture
def tenants(shared_tenants):
    yield shared_tenants
    for place in shared_tenants:
        place.close_sockets()


@families
@kinds
def test_one_address_leads_to_the_callers_own_tenant(pods, tenants, family, kind, port):
    red_a, red_b, blue_a = tenants
    address = (pods.a.addresses[family], port)
    servers = {p: p.server(family, kind, (ANY[family], port)) for p in (pods.a, red_a, blue_a)}
    for caller, callee in (red_b, red_a), (pods.b, pods.a), (blue_a, blue_a), (pods.host, pods.a):
        assert reach(caller, family, kind, address, servers[callee]) == caller.addresses[family]
    assert not any(server.has_input() for server in servers.values())


@families
@kinds
def test_no_pod_reaches_another_tenant_by_any_address(pods, tenants, family, kind, port):
    red_a, red_b, blue_a = tenants
    servers = [p.server(family, kind, (ANY[family], port)) for p in (pods.b, red_b, pods.host)]
    hidden = backing(red_b, family)
    guesses = [(blue_a, red_b.addresses[family]), *((p, hidden) for p in (blue_a, red_a, pods.a))]
    for caller, address in guesses:
        assert refusal(caller, family, kind, (address, port)) == "EHOSTUNREACH"
    assert not any(server.has_input() for server in servers)


@families
@kinds
def test_the_node_and_a_tenants_pod_call_each_other_by_its_backing(
    pods, tenants, family, kind, port
):
    node = pods.host.addresses[family]
    hosts_server = pods.host.server(family, kind, (ANY[family], port))
    for place in tenants[0], tenants[2]:
        hidden = backing(place, family)
        assert reach(place, family, kind, (node, port), hosts_server) == hidden
        server = place.server(family, kind, (ANY[family], port))
        assert reach(pods.host, family, kind, (hidden, port), server) == node
        assert refusal(pods.host, family, kind, (hidden, port + 1)) == "ECONNREFUSED"
        assert refusal(place, family, kind, (node, port + 1)) == "ECONNREFUSED"


def test_with_no_backing_range_addresses_are_unique_and_tenants_still_apart(no_node, port):
    netiso("up", "--backing-cidr=none")
    with (
        Place("host", (), NODE) as host,
        pod_in("red", "a") as red,
        pod_in("default", "b") as other,
    ):
        server = red.server(AF_INET, SOCK_STREAM, ("", port))
        address = PODS["a"][0], port
        assert inspect("red-a")["backing"] == list(PODS["a"])
        assert reach(host, AF_INET, SOCK_STREAM, address, server) == NODE[0]
        assert refusal(other, AF_INET, SOCK_STREAM, address) == "EHOSTUNREACH"
        for tenant, name in ("blue", "a"), ("default", "a"), ("blue", "b"):
            assert "in use" in failure("run", f"--tenant={tenant}", f"--ip={PODS[name][0]}", "true")
        assert map_size("self_backed") == 2


def test_without_the_edge_a_tenant_reaches_only_itself(no_node, port):
    netiso("up")
    with Place("host", (), NODE) as host, pod_in("red", "a") as red:
        servers = [place.server(AF_INET, SOCK_STREAM, ("", port)) for place in (host, red)]
        remove_border()
        assert refusal(red, AF_INET, SOCK_STREAM, (NODE[0], port)) == "EHOSTUNREACH"
        reach(red, AF_INET, SOCK_STREAM, (PODS["a"][0], port), servers[1])
        subprocess.run(["ip", "route", "del", "local", "10.245.0.0/16", "dev", "lo"], check=True)
        complaints = attempt("doctor").stderr
        assert "edge_local is detached" in complaints
        assert "10.245.0.0/16 is not routed" in complaints
        netiso("up")
        reach(red, AF_INET, SOCK_STREAM, (NODE[0], port), servers[0])


def test_ps_and_inspect_show_the_tenant(pods, tenants):
    assert [inspect(name)["tenant"] for name in ("a", "blue-a")] == ["default", "blue"]
    assert inspect("a")["backing"] == []
    hidden = [backing(place, AF_INET) for place in tenants]
    assert len(set(hidden)) == 3
    assert all(address.startswith("10.245.") for address in hidden)
    assert ["red-b", "red"] in [line.split()[:2] for line in netiso("ps").splitlines()]


def test_an_address_is_unique_within_a_tenant(tenants):
    before = holdings()
    message = failure("run", "--tenant=red", "--ip=10.244.9.9", f"--ip={PODS['b'][0]}", "true")
    assert "in use by pod red-b" in message
    assert holdings() == before


@pytest.mark.parametrize("name", ["", "a b", "-a", "a/b", "t" * 64])
def test_a_malformed_name_is_refused(name):
    assert "not a tenant's name" in failure("run", f"--tenant={name}", "true")


def test_a_tenant_comes_and_goes_with_its_pods_and_adds_no_device_or_route(node):
    def network():
        return subprocess.check_output("ip link; ip route show table all", shell=True)

    def held():
        return holdings(), map_size("tenant_names"), backers()

    before, devices_and_routes = held(), network()
    start("brief", "--tenant=brief")
    assert network() == devices_and_routes
    assert held()[1:] == (before[1] + 1, before[2] + 2)
    netiso("rm", "brief")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        names = itertools.islice(itertools.cycle("xy"), 12)
        list(pool.map(lambda name: netiso("run", f"--tenant={name}", "true"), names))
    assert held() == before


def test_a_full_backing_range_is_an_error_that_leaves_nothing(no_node):
    assert "pod range" in failure("up", "--backing-cidr=10.244.3.0/24")
    netiso("up", "--pod-cidr=10.245.0.0/24", "--backing-cidr=10.9.0.0/30")
    start("only", "--tenant=red")
    assert inspect("only")["backing"] == ["10.9.0.2"]
    before = holdings()
    assert "no backing address is free in 10.9.0.0/30" in failure("run", "--tenant=blue", "true")
    assert (holdings(), map_size("tenant_names")) == (before, 1)


def test_a_backing_address_is_freed_by_a_failed_start_and_then_leads_to_its_new_pod(no_node, port):
    netiso("up", "--backing-cidr=10.9.0.0/29", "--backing-cidr=fd00:9::/126")
    for name in "first", "second":
        start(name, "--tenant=red")
    assert "no backing address is free in fd00:9::/126" in failure("run", "--tenant=red", "true")
    assert backers() == 4
    freed = inspect("first")["backing"][1]
    netiso("rm", "first")
    with Place("host", (), NODE) as host:
        assert refusal(host, AF_INET6, SOCK_STREAM, (freed, port)) == "EHOSTUNREACH"
        with pod_in("blue", "a") as blue:
            server = blue.server(AF_INET6, SOCK_STREAM, ("", port))
            assert reach(host, AF_INET6, SOCK_STREAM, (freed, port), server) == NODE[1]


def test_each_address_of_a_pod_has_its_own_backing_and_no_other_leads_there(pods, port):
    own = "10.244.9.1", "10.244.9.2", "fd00:10:244::9:1"
    run = ["netiso", "run", "--name=many", "--tenant=red", *(f"--ip={ip}" for ip in own), "--"]
    with Place("many", run, own[1:]) as many:
        hidden = inspect("many")["backing"]
        hosts_server = pods.host.server(AF_INET, SOCK_DGRAM, ("", port))
        for ip, outer in zip(own[:2], hidden[:2], strict=True):
            server = many.server(AF_INET, SOCK_DGRAM, (ip, port))
            reach(pods.host, AF_INET, SOCK_DGRAM, (outer, port), server)
            many.server(AF_INET, SOCK_DGRAM, (ip, port + 1)).sendto(b"x", (NODE[0], port))
            assert hosts_server.recvfrom(1)[1][0] == outer
        many.server(AF_INET6, SOCK_STREAM, (own[2], port))
        alike = str(ipaddress.ip_address(hidden[2]) + 65536)
        assert refusal(pods.host, AF_INET6, SOCK_STREAM, (alike, port)) == "EHOSTUNREACH"


def test_names_that_differ_only_in_their_last_letter_are_two_tenants(node):
    names = {"long-a": "t" * 62 + "a", "long-b": "t" * 62 + "b", "short": "t" * 62}
    for name, tenant in names.items():
        start(name, f"--tenant={tenant}", "--ip=10.244.9.9")
    assert "in use by pod long-b" in failure(
        "run", f"--tenant={names['long-b']}", "--ip=10.244.9.9", "true"
    )
    netiso("rm", *names)
