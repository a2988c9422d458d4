"""Time the history with a million plays stored: 30 sources, 10,000 songs, about 80 days."""

import random
import tempfile
import time
from collections import deque
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from bench import Daemon, table, typical_ms
from tunehound.client import Song
from tunehound.daemon.history.table import Row, Table
from tunehound.index.library.database import Database, claim

PLAYS, SOURCES, SONGS, SECONDS = 1_000_000, 30, 10_000, 210


def fill(store):
    chance, first = random.Random(1), time.time() - PLAYS / SOURCES * SECONDS
    with claim(store), closing(Database(store, write=True)) as database:
        database.read("PRAGMA synchronous = OFF")
        history = Table(database)
        sources = [history.source(f"station {n}", first) for n in range(SOURCES)]
        for n in range(SONGS):
            song = Song(
                n, Path(f"/music/{n}.flac"), f"Song {n}", "Band", "Album", 210, "mild", False
            )
            history.save(sources[0], Row(None, sources[0].id, "play", first, first, 0, n), song)
        with database.transaction():
            for n in range(PLAYS - SONGS):
                started = first + (n + SONGS) * SECONDS / SOURCES
                times = started, started + SECONDS - 5, 0
                row = Row(None, sources[n % SOURCES].id, "play", *times, chance.randrange(SONGS))
                database.write(f"INSERT INTO plays VALUES (?{', ?' * 10})", *row)


def main():
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder, "store"))
        with Daemon(Path(folder)) as daemon:
            client, one = daemon.client, "station 7"
            day, month = (datetime.now() - timedelta(days) for days in (1, 30))
            asked = {
                "": lambda: client.history(last=100),
                f"--name,{one},--since,1d": lambda: client.history(one, day),
                f"--name,{one},--since,30d,--totals,--limit,100": lambda: client.totals(
                    one, month, top=100
                ),
                "--totals": lambda: client.totals(top=100),
                "--since,1d,--format,csv": lambda: client.history(since=day),
                "--totals,--format,csv": client.totals,
            }
            rows = []
            for text, call in asked.items():
                options = text.split(",") if text else []
                python = typical_ms(lambda call=call: deque(call(), 0), 5)
                command = typical_ms(lambda options=options: daemon.run("history", *options), 5)
                rows.append([" ".join(["history", *options]), len(list(call())), python, command])
            table(["", "Rows", "Python client, ms", "Command, ms"], *rows)
            print(
                f"The store takes {(daemon.store / 'library.sqlite').stat().st_size / 1e6:.0f} MB."
            )


if __name__ == "__main__":
    main()
