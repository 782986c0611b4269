"""Thread pools, process pools and a real Dask cluster on loopback give a local run's numbers."""

import json
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

import regretless as rl
from regretless.cli import main
from regretless.experiments import run
from regretless.simulation import remote

OWN = ('["UCB()"]', '["Binned(UCB())"]'), ("[0.2, 0.7]", "'mine.py:f'")


def assert_same(first, second):
    np.testing.assert_array_equal(first.regret, second.regret)
    np.testing.assert_array_equal(first.pulls, second.pulls)


@pytest.fixture
def own_function(tmp_path):
    """The workers cannot import these files, as on another machine."""
    (tmp_path / f"{tmp_path.name}_peak.py").write_text("def peak(): return 0.3")
    source = f"from {tmp_path.name}_peak import peak\ndef f(x): return 1 - abs(x - peak())"
    (tmp_path / "mine.py").write_text(source)


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"silence_logs": 50, "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback, **quiet) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
        return
    threads = request.param == "threads"
    with ThreadPoolExecutor(3) if threads else ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(int).result()  # the worker starts before any test adds to sys.path
        yield pool


def test_simulate_gives_the_same_numbers(executor):
    request = rl.Binned(rl.UCB()), rl.Continuum(lambda x: x * (1 - x)), 500, 70, 3
    assert_same(rl.simulate(*request, executor=executor), rl.simulate(*request))


def test_an_experiment_gives_the_same_numbers(executor, experiment, own_function, tmp_path):
    spread = rl.run_experiment(experiment(*OWN), executor=executor)
    for labels, local in rl.run_experiment(experiment(*OWN), tmp_path / "local").items():
        assert_same(spread[labels], local)


def test_a_worker_killed_midway_changes_nothing(client, experiment, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(run, "PART_ROUNDS", 1)
    file = experiment(("[50, 200]", "[9000, 10000]"), ("= 6", "= 1024"))
    processes = client.run(os.getpid)
    command = ["run", str(file), "--scheduler", client.scheduler.address, "--no-report", "--json"]
    with ThreadPoolExecutor(1) as background:
        running = background.submit(main, command)
        busy = None
        while not (busy and any(tmp_path.glob("e.results/parts/*-*.npz"))):
            assert not running.done()
            time.sleep(0.002)
            busy = next((worker for worker, tasks in client.processing().items() if tasks), None)
        os.kill(processes[busy], signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
        assert not running.done()
        assert running.result(120) == 0
    assert json.loads(capsys.readouterr().out)["played"] == 2048
    for (_, _, horizon), found in rl.load_results(file).items():
        assert_same(found, rl.simulate(rl.UCB(), rl.Arms([0.2, 0.7]), horizon, 1024))


def test_a_worker_with_other_source_is_refused(monkeypatch):
    monkeypatch.setattr(remote, "source_digest", lambda _: threading.current_thread().name)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="another version"):
        remote.sender(pool, abs)(-1).result()


def test_a_client_in_place_of_its_executor_is_refused(client):
    with pytest.raises(ValueError, match=r"get_executor\(\)"):
        rl.simulate(rl.UCB(), rl.Arms([0.5]), 10, executor=client)


def test_a_scheduler_that_is_not_there_is_one_line(experiment, capsys):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main(["run", str(experiment()), "--scheduler", address]) == 2
    assert capsys.readouterr().err.startswith(f"error: cannot reach a Dask scheduler at {address}")
