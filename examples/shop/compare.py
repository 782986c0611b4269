"""Send the same simulated visitors to the shop under each way of pricing, and add up the revenue.

python examples/shop/compare.py [VISITORS]
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import HTTPCookieProcessor, HTTPHandler, OpenerDirector

import numpy as np

import regretless as rl

WORKERS = 3
SHOPS = {
    "regretless": ["--preload", "app:create_app()"],
    "even A/B split": ["rivals:even_split()"],
    "Optuna": ["rivals:optuna_default()"],
}


@contextmanager
def serving(arguments, storage):
    """Run a shop under gunicorn on a free local port, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--workers {WORKERS} --bind fd://{listener.fileno()} --log-level warning"
        options += " --no-control-socket"
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options.split(), *arguments],
            cwd=Path(__file__).parent,
            env=os.environ | {"SHOP_STORAGE": str(storage), "SECRET_KEY": secrets.token_hex()},
            pass_fds=[listener.fileno()],
        )
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        yield address
    finally:
        server.terminate()
        server.wait()


def visit(address, budget):
    """One visitor, who buys if the price is within the budget. Returns what was paid."""
    browser = OpenerDirector()
    browser.add_handler(HTTPHandler())
    browser.add_handler(HTTPCookieProcessor())
    with browser.open(f"{address}/offer", timeout=120) as response:
        answer = "buy" if json.load(response)["price"] <= budget else "decline"
    with browser.open(f"{address}/{answer}", b"", timeout=120) as response:
        return json.load(response)["paid"]


def main(visitors=1000):
    budgets = np.random.default_rng(0).lognormal(np.log(18), 0.4, visitors)
    revenues = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, arguments) in enumerate(SHOPS.items()):
            storage = Path(folder, f"{number}.db")
            with serving(arguments, storage) as address, ThreadPoolExecutor(WORKERS) as crowd:
                revenues[name] = sum(crowd.map(partial(visit, address), budgets))
        with rl.Study(Path(folder, "0.db")) as study:
            print(study.status(), end="\n\n")
    for name, revenue in revenues.items():
        lead = f"regretless won {revenues['regretless'] / revenue - 1:.0%} more"
        print(f"{name:<16}{revenue:>10,.1f}  {lead * (name != 'regretless')}".rstrip())
    price = max(np.arange(5, 50.5, 0.5), key=lambda price: price * (budgets >= price).sum())
    print(f"In hindsight the best price was {price:g}, for {price * (budgets >= price).sum():,.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
