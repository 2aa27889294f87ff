# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The store against a real etcd, on the host."""

import contextlib
import json
import random
import subprocess

import pytest

from lib.lab.etcd import Etcd, make_certificate

RANGES = ["10.244.0.0/16", "fd00:10:244::/64"]
NODES = "/netiso/nodes/"


class Client:
    def __init__(self, process):
        self.process = process

    def send(self, operation):
        print(operation, file=self.process.stdin, flush=True)

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def attempt(self, operation):
        self.send(operation)
        return self.receive()

    def do(self, operation):
        answer = self.attempt(operation)
        assert answer["error"] is None
        return answer

    def join(self):
        return self.do("join")["self"]["ranges"]

    def follow(self):
        return self.do("follow")["heard"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd")) as etcd:
        yield etcd


@pytest.fixture
def etcd(server):
    server.control("del", "--prefix", "/netiso/")
    return server


def options(etcd, **changes):
    files = {"ca": str(etcd.ca), "cert": str(etcd.cert), "key": str(etcd.key)}
    given = {"endpoints": etcd.url, "ranges": RANGES, "node_prefix": 24, "patience": 0}
    given |= files | changes
    return json.dumps({key: value for key, value in given.items() if value is not None})


@pytest.fixture
def client(etcd):
    with contextlib.ExitStack() as stack:

        def start(address, **changes):
            command = ["netiso-store-client", options(etcd, **changes), address]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(process.kill)
            return Client(process)

        yield start


@pytest.fixture
def watcher(client):
    """A node that has joined, and has listed the store."""
    node = client("192.0.2.1")
    node.join()
    assert node.follow() == [["begin"], put(1), ["end"]]
    return node


def put(number):
    return ["put", f"{NODES}10.244.{number}.0/24", f"192.0.2.{number}"]


def entry(etcd, number):
    answer = json.loads(etcd.control("get", "-wjson", f"{NODES}10.244.{number}.0/24"))
    return answer["kvs"][0]


def test_a_node_leases_the_ranges_that_its_address_points_to(client, etcd):
    assert client("192.0.2.7").join() == ["10.244.7.0/24", "fd00:10:244:0:7::/80"]
    assert entry(etcd, 7)["lease"]


def test_a_node_that_comes_back_gets_the_ranges_it_had(client):
    client("198.51.100.7").join()
    first = client("192.0.2.7").join()
    assert first[0] == "10.244.8.0/24"
    assert client("192.0.2.7").join() == first


def test_renewal_writes_nothing(watcher, etcd):
    before = entry(etcd, 1)
    watcher.join()
    assert entry(etcd, 1) == before


def test_nodes_that_race_get_different_ranges_until_none_is_left(client):
    nodes = [client(f"192.0.{number}.0", node_prefix=19) for number in range(9)]
    for node in nodes:
        node.send("join")
    answers = [node.receive() for node in nodes]
    errors = [answer["error"] for answer in answers if answer["error"]]
    assert errors == ["all 8 of the nodes' ranges in 10.244.0.0/16 are leased"]
    assert len({answer["self"]["ranges"][0] for answer in answers if not answer["error"]}) == 8


@pytest.mark.parametrize("change", [{"node_prefix": 25}, {"ranges": RANGES[:1]}])
def test_a_node_with_another_layout_is_refused(watcher, client, change):
    assert "the same --pod-cidr" in client("192.0.2.2", **change).attempt("join")["error"]


def test_a_watch_resumes_where_it_stopped(watcher, client):
    other = client("192.0.2.2")
    other.join()
    other.do("leave")
    key = put(2)[1]
    heard = []
    while len(heard) < 2:
        heard += watcher.follow()
    assert heard == [put(2), ["left", key, "192.0.2.2"]]


def test_a_node_that_left_says_so_in_listings(client):
    gone = client("192.0.2.2")
    gone.join()
    gone.do("leave")
    assert ["left", *put(2)[1:]] in client("192.0.2.1").follow()


def test_the_ranges_of_a_node_that_left_are_the_last_to_be_taken_by_another(client):
    gone, *others = (client(f"192.0.{number}.0", node_prefix=17) for number in range(3))
    gone.join()
    gone.do("leave")
    assert [node.join()[0] for node in others] == ["10.244.128.0/17", "10.244.0.0/17"]


def test_a_node_that_left_comes_back_to_its_ranges_in_a_later_life(client):
    client("198.51.100.7").join()
    gone = client("192.0.2.7")
    before = gone.do("join")["self"]
    gone.do("leave")
    after = client("192.0.2.7").do("join")["self"]
    assert after["ranges"] == before["ranges"]
    assert after["since"] > before["since"]


def join_while_following(newcomer, follower):
    """The newcomer's record."""
    newcomer.send("join")
    while not any(item[0] == "put" and "198.51" in item[2] for item in follower.follow()):
        pass
    answer = newcomer.receive()
    assert answer["error"] is None
    return answer["self"]


@pytest.mark.parametrize("loss", ["emptied", "restored", "restored-with-a-last-word", "expired"])
def test_a_newcomer_never_takes_the_ranges_of_a_node_that_etcd_has_lost(
    watcher, client, etcd, loss, tmp_path
):
    if loss == "restored-with-a-last-word":
        earlier = client("198.51.100.2")
        earlier.join()
        earlier.do("leave")
    etcd.control("snapshot", "save", str(tmp_path / "snapshot"))
    etcd.control("del", put(2)[1])
    silent = client("192.0.2.2").do("join")["self"]
    while put(2) not in watcher.follow():
        pass
    if loss == "expired":
        etcd.control("lease", "revoke", f"{entry(etcd, 2)['lease']:x}")
    else:
        etcd.kill()
        assert watcher.attempt("follow")["error"]
        etcd.replace_data(None if loss == "emptied" else tmp_path / "snapshot")

    newcomer = join_while_following(client("198.51.100.2", patience=600), watcher)
    assert newcomer["ranges"][0] == "10.244.3.0/24"
    assert put(2) not in client("192.0.2.9").follow()
    rebooted = client("192.0.2.2", patience=600).do("join")["self"]
    assert (rebooted["ranges"], rebooted["key"]) == (silent["ranges"], silent["key"])
    assert put(2) in client("192.0.2.9").follow()


def test_one_agent_holds_the_ranges_of_hundreds(watcher, client, etcd):
    record = watcher.do("join")["self"]
    for first in 2, 102:
        puts = []
        for n in range(first, first + 100):
            ranges = [f"10.244.{n}.0/24", f"fd00:10:244:0:{n:x}::/80"]
            text = json.dumps(record | {"address": f"192.0.2.{n}", "ranges": ranges})
            puts.append(f"put {NODES}{ranges[0]} {json.dumps(text)}\n")
        etcd.control("txn", text="\n" + "".join(puts) + "\n\n")
    etcd.control("del", "--prefix", NODES)
    newcomer = join_while_following(client("198.51.100.1", patience=600), watcher)
    assert newcomer["ranges"][0] == "10.244.202.0/24"


def test_a_node_that_nobody_answers_joins_in_the_end(client, etcd):
    assert client("192.0.2.7", patience=1).join()[0] == "10.244.7.0/24"
    assert etcd.control("get", "/netiso/roll-call")


def test_a_watch_lists_again_after_compaction(watcher, client, etcd):
    for number in 2, 3:
        client(f"192.0.2.{number}").join()
    etcd.control("compact", str(entry(etcd, 3)["mod_revision"]))
    assert watcher.follow() == [["begin"], put(1), put(2), put(3), ["end"]]
    client("192.0.2.4").join()
    assert watcher.follow() == [put(4)]


def test_a_restart_of_etcd_costs_no_listing(watcher, client, etcd):
    etcd.kill()
    assert watcher.attempt("follow")["error"].startswith(etcd.url)
    etcd.start()
    client("192.0.2.2").join()
    assert watcher.follow() == [put(2)]


def test_a_restored_etcd_is_listed_again_even_once_it_has_caught_up(
    watcher, client, etcd, tmp_path
):
    etcd.control("snapshot", "save", str(tmp_path / "snapshot"))
    client("192.0.2.2").join()
    assert watcher.follow() == [put(2)]
    etcd.kill()
    assert watcher.attempt("follow")["error"]
    etcd.replace_data(tmp_path / "snapshot")
    for number in 3, 4:
        client(f"192.0.2.{number}").join()
    assert watcher.follow() == [["begin"], put(1), put(3), put(4), ["end"]]


def test_a_lost_lease_is_taken_again_unless_another_node_was_first(watcher, client, etcd):
    etcd.control("lease", "revoke", f"{entry(etcd, 1)['lease']:x}")
    assert watcher.follow() == [["remove", put(1)[1]]]
    assert watcher.join()[0] == "10.244.1.0/24"
    etcd.control("lease", "revoke", f"{entry(etcd, 1)['lease']:x}")
    client("198.51.100.1").join()
    assert watcher.attempt("join")["error"] == "10.244.1.0/24 is now leased to 198.51.100.1"
    watcher.do("leave")
    assert entry(etcd, 1)


def test_a_record_of_a_later_format_keeps_its_ranges(watcher, client, etcd):
    etcd.control("put", put(2)[1], '{"format": 2}')
    problem = "it has a format that this netiso does not know"
    assert watcher.follow() == [["unreadable", put(2)[1], problem]]
    assert client("192.0.2.2").join()[0] == "10.244.3.0/24"


def test_damaged_records_are_reported_and_hide_no_others(client, etcd):
    node = client("192.0.2.1")
    good, dice = node.do("join")["self"], random.Random(1)
    wrong = [None, -1, 1.5, "a b", "\x1b" * 300, [[]], {}, [0, 0], ["10.0.0.0/33"] * 3]
    texts = [json.dumps({**good, key: dice.choice(wrong)}) for key in list(good) * 8]
    texts += [json.dumps(good)[: dice.randrange(1, 200)] for _ in range(40)] + ["x" * 9000]
    puts = [f"put {NODES}x{number} {json.dumps(text)}\n" for number, text in enumerate(texts)]
    etcd.control("txn", text="\n" + "".join(puts) + "\n\n")
    heard = node.follow()[1:-1]
    assert [item for item in heard if item[0] != "unreadable"] == [put(1)]
    assert len(heard) == len(texts) + 1


def test_the_next_endpoint_is_tried(client, etcd, tmp_path):
    unstarted = Etcd(tmp_path)
    assert client("192.0.2.1", endpoints=f"{unstarted.url},{etcd.url}/").join()


def test_both_sides_check_certificates(client, etcd, tmp_path):
    make_certificate(tmp_path / "stranger")
    stranger = {"cert": f"{tmp_path}/stranger.crt", "key": f"{tmp_path}/stranger.key"}
    for change in {"ca": stranger["cert"]}, stranger, {"cert": None, "key": None}:
        assert client("192.0.2.1", **change).attempt("join")["error"].startswith(etcd.url)
    assert not etcd.control("get", "--prefix", NODES)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"endpoints": "127.0.0.1:1"}, "is not a URL"),
        ({"endpoints": "https://127.0.0.1:1,"}, "is not a URL"),
        ({"endpoints": "https://127.0.0.1:1/v3"}, "is not a URL"),
        ({"endpoints": "http://127.0.0.1:1"}, "would not use the certificates"),
        ({"key": None}, "go together"),
        ({"ranges": ["10.244.0.0/24"]}, "too small"),
    ],
)
def test_wrong_options_are_refused_before_any_request(etcd, change, cause):
    command = ["netiso-store-client", options(etcd, **change), "192.0.2.1"]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    assert done.returncode
    assert cause in done.stderr
