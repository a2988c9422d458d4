import errno
import os
import stat
from pathlib import Path

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from music import RATE, clip
from plain import Plain
from rig import PATIENCE, Daemon, answer, code_of, free_ports, run, until
from tunehound.client import Client, Code
from tunehound.daemon.keys import DaemonKeys, read_client_keys


def test_the_default_socket_and_store_are_private(scratch):
    daemon = Daemon(scratch)
    daemon.env = {"HOME": str(scratch), "TUNEHOUND_ENDPOINT": ""}
    daemon.client = Client(f"ipc://{scratch}/.local/state/tunehound/daemon.sock")
    daemon.start(umask=0)
    assert daemon.run("status").status == 0
    for folder in (scratch / ".local/state/tunehound", scratch / ".local/share/tunehound"):
        assert [
            p for p in (folder, *folder.iterdir()) if stat.S_IMODE(p.stat().st_mode) & 0o77
        ] == []
    daemon.stop()


@pytest.fixture
def remote(stocked, scratch):
    assert stocked.run("keys", "kitchen", cwd=scratch).status == 0
    address = f"tcp://127.0.0.1:{free_ports()}"
    stocked.start("--remote", address)
    return address


def test_tcp_clients_with_a_key_may_ask_but_change_nothing(remote, stocked, scratch, music):
    with Client(remote, key=scratch / "kitchen.key") as client:
        assert answer(client.identify([clip()], RATE)).song.title == "Alder"
        assert b"".join(client.read("Alder")) == (music / "Alder.flac").read_bytes()
        assert code_of(client.add, music) == code_of(client.remove, "Alder") == Code.FORBIDDEN
        assert code_of(client.add_model) == code_of(client.remove_model) == Code.FORBIDDEN
        assert code_of(list, client.read(scratch / "kitchen.key")) == Code.NO_SUCH_SONG
    with stocked.watch("events", "--endpoint", remote, "--key", scratch / "kitchen.key") as events:
        assert (
            events.next_after(lambda: answer(stocked.client.identify([clip(1)], RATE)))["type"]
            == "match"
        )


def test_a_withdrawn_key_loses_its_connections_and_others_go_on(remote, stocked, scratch):
    assert stocked.run("keys", "hall", cwd=scratch).status == 0
    secret, public, daemon = read_client_keys(scratch / "kitchen.key")
    keys = {"curve_secretkey": secret, "curve_publickey": public, "curve_serverkey": daemon}
    host, port = remote.rsplit(":", 1)
    with (
        Plain(remote, **keys) as asking,
        zmq.Context.instance().socket(zmq.SUB) as events,
        Client(remote, key=scratch / "hall.key") as hall,
    ):
        for name, value in keys.items():
            setattr(events, name, value)
        joined = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH
        monitors = [events.get_monitor_socket(joined)]
        events.connect(f"{host}:{int(port) + 1}")
        assert next_event(monitors[0]) == zmq.EVENT_HANDSHAKE_SUCCEEDED
        asking.send("status")
        assert asking.next()["type"] == "done" and hall.status()
        monitors.append(asking.socket.get_monitor_socket(joined))
        (stocked.store / "keys" / "allowed" / "kitchen").unlink()
        assert list(map(next_event, monitors)) == 2 * [zmq.EVENT_HANDSHAKE_FAILED_AUTH]
        assert hall.status()


def next_event(monitor):
    assert monitor.poll(PATIENCE * 1000)
    return recv_monitor_message(monitor)["event"]


def test_a_wrong_key_is_reported_as_a_wrong_key(remote, stocked, scratch):
    assert run("keys", "other", "--store", scratch / "elsewhere", cwd=scratch).status == 0
    ours, theirs = ((scratch / name).read_text().split() for name in ("kitchen.key", "other.key"))
    (scratch / "unlisted.key").write_text(f"{theirs[0]}\n{ours[1]}\n")
    (scratch / "garbage.key").write_text("not a key")
    (stocked.store / "keys" / "allowed" / "kitchen").unlink()
    for name in ("other.key", "unlisted.key", "garbage.key", "kitchen.key", "none.key", None):
        with Client(remote, key=name and scratch / name) as client:
            assert code_of(client.status) == code_of(next, client.events()) == Code.WRONG_KEY


def test_clutter_among_the_allowed_keys_neither_admits_nor_bars(remote, stocked, scratch):
    allowed = stocked.store / "keys" / "allowed"
    assert stocked.run("keys", "den", cwd=scratch).status == 0
    (allowed / "den").rename(allowed / "den~")
    (allowed / "kitchen").write_text("\ufeff" + (allowed / "kitchen").read_text(), newline="\r\n")
    for number in range(20):
        (allowed / f"old{number}").mkdir()
    with Client(remote, key=scratch / "kitchen.key") as client:
        assert client.status().songs == 10
    with Client(remote, key=scratch / "den.key") as client:
        assert code_of(client.status) == Code.WRONG_KEY


def test_tcp_without_curve_gets_nothing(remote):
    with Plain(remote, rcvtimeo=500) as plain, pytest.raises(zmq.Again):
        plain.send("status")
        plain.next()


def test_tcp_is_refused_until_there_are_keys(stocked):
    ran = stocked.run("serve", "--endpoint", f"tcp://127.0.0.1:{free_ports()}")
    assert ran.status == 2 and "tunehound keys" in ran.errors


def test_keys_are_private_and_never_overwritten(stocked, scratch):
    stocked.run("keys", "kitchen", cwd=scratch)
    keys = read_client_keys(scratch / "kitchen.key")
    assert stat.S_IMODE((scratch / "kitchen.key").stat().st_mode) == 0o600
    assert stocked.run("keys", "kitchen", cwd=scratch).status == 2
    assert stocked.run("keys", "../out", cwd=scratch).status == 2
    assert read_client_keys(scratch / "kitchen.key") == keys


def test_a_query_leaves_nothing_in_the_store_or_the_log(stocked):
    def traces():
        return {
            path: path.read_bytes()
            for path in (stocked.log, *stocked.store.glob("*.sqlite"), *stocked.store.glob("*-wal"))
        }

    before = stocked.start() and traces()
    names = set(os.listdir(stocked.store))
    answer(stocked.client.identify([clip()], RATE))
    assert traces() == before and set(os.listdir(stocked.store)) == names


def test_both_ends_of_a_quiet_subscription_probe_for_a_dead_peer(remote, stocked, scratch):
    def probing():
        """The kernel's timer 2 is keep-alive; it is shown with the hundredths of a second left."""
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        timers = [row[5] for row in rows if row[3] == "01" and port in (row[1][-4:], row[2][-4:])]
        return [timer[:2] == "02" and int(timer[3:], 16) <= 1000 for timer in timers]

    port = f"{int(remote.rpartition(':')[2]) + 1:04X}"
    with stocked.watch("events", "--endpoint", remote, "--key", scratch / "kitchen.key"):
        until(lambda: probing() == [True, True])


@pytest.mark.parametrize("written", range(3))
def test_keys_on_a_full_disk_leave_nothing_behind(tmp_path, monkeypatch, written):
    def sync(_):
        if next(syncs) == written:
            raise OSError(errno.ENOSPC, "No space left on device")

    syncs, keys = iter(range(9)), DaemonKeys(tmp_path / "store")
    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OSError, match="No space"):
        keys.admit("kitchen", tmp_path / "kitchen.key")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    keys.admit("kitchen", tmp_path / "kitchen.key")
    assert keys.callback("", read_client_keys(tmp_path / "kitchen.key").public)
