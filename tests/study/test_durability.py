"""Threads, forks, kills, restarts and full disks."""

import ctypes
import os
import random
import resource
import signal
import sqlite3
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from regretless import Study
from regretless.study import StorageError, StoreRefused
from regretless.study.ledger import Ledger

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Children:
    def __init__(self):
        self.running = []

    def start(self, work, fork=os.fork):
        if pid := fork():
            self.running.append(pid)
            return pid
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def wait(self, pid):
        self.running.remove(pid)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        return self.wait(pid)


@pytest.fixture
def children():
    yield (started := Children())
    for pid in list(started.running):
        started.kill(pid)


def reward_of(trial_id):
    return trial_id % 5 / 4


def play(study, rounds):
    for _ in range(rounds):
        trial = study.ask()
        assert study.tell(trial.id, reward_of(trial.id))


class Receipts:
    """What the study acknowledged to any process, appended to one file."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def play(self, study):
        """Ask and tell for ever, repeating a call for as long as the database is unavailable."""
        with self.path.open("ab", buffering=0) as file:
            trial = None
            while True:
                try:
                    trial = trial or study.ask()
                    study.tell(trial.id, reward_of(trial.id))
                except StorageError:
                    time.sleep(0.02)
                else:
                    file.write(f"{trial.id} {trial.params['price']!r}\n".encode())
                    trial = None

    def await_more(self):
        size, deadline = self.path.stat().st_size, time.monotonic() + 60
        while self.path.stat().st_size < size + 50:
            assert time.monotonic() < deadline
            time.sleep(0.002)

    def check(self, study):
        receipts = [line.split() for line in self.path.read_text().splitlines()]
        assert len(receipts) == len(dict(receipts))
        stored = {record.id: record for record in study.trials()}
        for id, price in receipts:
            record = stored[int(id)]
            assert (record.params, record.reward) == ({"price": float(price)}, reward_of(int(id)))
        check_totals(study)


def check_totals(study):
    """The trials, the totals and the estimates each count every reward once."""
    records, (status, estimates, rewards) = list(study.trials()), study.overview()
    told = [record.reward for record in records if record.state == "told"]
    assert [record.id for record in records] == list(range(1, status.asked + 1))
    assert len(told) == status.told == len(rewards) == estimates.counts[estimates.leaves].sum()
    assert sum(told) == status.reward_sum == rewards.sum()


def test_threads_share_a_study(new_study, storage):
    study = new_study(storage=storage)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: (play(study, 25), study.best()), range(8)))
    assert study.status().told == 200
    check_totals(study)


def test_six_processes_create_one_study_while_a_seventh_reads(new_study, storage, children):
    def read():
        told = 0
        while told < 300:
            try:
                now = Study(storage).status().told
            except StoreRefused as error:
                assert "no study" in str(error)
                assert not told
            else:
                assert now >= told
                told = now

    reader = children.start(read)
    writers = [children.start(lambda: play(new_study(storage=storage), 50)) for _ in range(6)]
    assert [children.wait(pid) for pid in writers] == [0] * 6
    assert children.wait(reader) == 0
    status = Study(storage).status()
    assert (status.asked, status.told) == (300, 300)
    check_totals(Study(storage))


@pytest.mark.parametrize("fork", [os.fork, ctypes.PyDLL(None).fork], ids=["in Python", "in C"])
def test_a_child_goes_on_after_its_parent_closes(new_study, storage, children, fork):
    study = new_study(storage=storage)
    play(study, 5)
    (started, has_started), (closed, has_closed) = os.pipe(), os.pipe()

    def child():
        play(study, 5)
        os.write(has_started, b".")
        os.read(closed, 1)
        play(study, 5)

    pid = children.start(child, fork)
    os.close(has_started)
    os.read(started, 1)
    play(study, 5)
    study.close()
    os.write(has_closed, b".")
    assert children.wait(pid) == 0
    assert Study(storage).status().told == 20


def test_a_fork_while_threads_are_writing(new_study, storage, children):
    study = new_study(storage=storage)
    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(play, study, 100) for _ in range(2)]
        forked = [children.start(lambda: play(study, 10)) for _ in range(5)]
    assert [thread.result() for thread in threads] == [None, None]
    assert [children.wait(pid) for pid in forked] == [0] * 5
    assert study.status().told == 250


def test_a_writer_killed_with_the_lock_leaves_nothing_to_clean(new_study, storage, children):
    study = new_study(storage=storage)

    def die_before_the_commit():
        play(study, 3)
        Ledger.flush = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        study.ask_many(50)

    assert children.wait(children.start(die_before_the_commit)) == -signal.SIGKILL
    assert Study(storage).ask().id == 4
    assert study.status().told == 3


def test_an_interrupted_call_leaves_no_trace(new_study, storage, monkeypatch):
    study, twin = new_study(storage=storage), new_study()

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Ledger, "flush", interrupt)
        study.ask_many(3)
    assert study.ask_many(9) == twin.ask_many(9)


def test_ctrl_c_at_any_moment_gets_through_and_does_no_harm(new_study, storage, children):
    study, dice = new_study(storage=storage), random.Random(0)

    def work():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(60):
            play(study, 1)
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, dice.uniform(1e-4, 2e-3))
                play(study, 50)

    assert children.wait(children.start(work)) == 0
    check_totals(study)


def test_eight_processes_killed_200_times_lose_nothing(new_study, storage, children, tmp_path):
    study, receipts = new_study(storage=storage), Receipts(tmp_path / "receipts")
    dice = random.Random(0)
    for _ in range(8):
        children.start(lambda: receipts.play(study))
    for kill in range(200):
        if kill % 4 == 0:
            receipts.await_more()
        time.sleep(dice.random() * 0.01)
        assert children.kill(dice.choice(children.running)) == -signal.SIGKILL
        children.start(lambda: receipts.play(study))
    assert {children.kill(pid) for pid in list(children.running)} == {-signal.SIGKILL}
    receipts.check(Study(storage))


def test_a_server_crash_loses_nothing(new_study, server, children, tmp_path):
    study, receipts = new_study(storage=server.new_url()), Receipts(tmp_path / "receipts")
    for _ in range(4):
        children.start(lambda: receipts.play(study))
    for _ in range(3):
        receipts.await_more()
        server.crash()
        server.start()
    receipts.await_more()
    assert {children.kill(pid) for pid in list(children.running)} == {-signal.SIGKILL}
    receipts.check(study)


def test_a_restart_between_calls_goes_unnoticed(new_study, server):
    study = new_study(storage=server.new_url())
    trial = study.ask()
    server.crash()
    server.start()
    assert study.tell(trial.id, 1)


@pytest.mark.parametrize("stored", [True, False])
def test_a_commit_of_unknown_outcome_is_reported_and_safe_to_repeat(new_study, server, stored):
    study = new_study(storage=server.new_url())
    trial = study.ask()
    session = study._database._sessions[0]
    commit = session.commit

    def commit_and_break():
        if stored:
            commit()
        session.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    session.commit = commit_and_break
    with pytest.raises(StorageError, match="may or may not have been stored"):
        study.tell(trial.id, 1)
    assert study.tell(trial.id, 1) is not stored
    assert study.status().told == 1


def test_a_lock_that_is_never_released_ends_in_an_error(new_study, tmp_path, monkeypatch):
    monkeypatch.setattr("regretless.study.storage.database.PATIENCE", 0.1)
    study = new_study(storage=tmp_path / "study.db")
    with closing(sqlite3.connect(tmp_path / "study.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="locked by another program"):
            study.ask()
        assert study.status().asked == 0
    assert study.ask().id == 1


def fill_until_refused(study):
    """The rewards that were acknowledged before the disk filled."""
    told = 0
    with pytest.raises(StorageError):
        for _ in range(1000):
            told += study.tell_many({t.id: reward_of(t.id) for t in study.ask_many(200)})
    return told


def check_recovery(study, told):
    assert study.status().told == told
    play(study, 3)
    check_totals(study)


def test_a_file_that_cannot_grow(new_study, children):
    study = new_study()

    def work():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
        told = fill_until_refused(study)
        assert told > 0
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        check_recovery(study, told)

    assert children.wait(children.start(work)) == 0
    check_totals(study)


def test_a_server_whose_files_cannot_grow(new_study, fresh_server):
    server = fresh_server
    study = new_study(["a" * 500, "b" * 500], server.new_url())
    server.crash()
    server.start(file_blocks=2100)
    told = fill_until_refused(study)
    server.crash()
    server.start()
    assert told > 0
    check_recovery(study, told)


def fill(disk, spare):
    with (disk / "ballast").open("wb") as file:
        usage = os.statvfs(disk)
        os.posix_fallocate(file.fileno(), 0, usage.f_bavail * usage.f_frsize - spare)
    return disk / "ballast"


def test_a_full_disk(new_study, small_disk):
    with new_study(storage=small_disk / "study.db") as study:
        ballast = fill(small_disk, 400_000)
        told = fill_until_refused(study)
        assert study.status().told == told > 0
        ballast.unlink()
        check_recovery(study, told)


def test_a_servers_full_disk(new_study, small_disk, server_on_small_disk):
    server = server_on_small_disk
    with new_study(storage=server.new_url()) as study:
        ballast = fill(small_disk, 1_500_000)
        told = fill_until_refused(study)
        server.crash()
        ballast.unlink()
        server.start()
        assert told > 0
        check_recovery(study, told)
