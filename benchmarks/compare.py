#!/usr/bin/env python3
"""Runs benchmarks interleaved, and prints medians, spreads and ratios as Markdown tables.

A peer is a command that prints one JSON object on its last line. For the phold and cellular suites that has
events_committed and run_seconds, and for the first the command may use {lps} {start_events} {remote} {lookahead} {end}. For the graph suite it
has updates_per_second, and the command may use {graph} {work} {mode} {steps}. For the scripts suite it has
run_seconds.
"""
import argparse
import concurrent.futures
import json
import pathlib
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable

import charts

PHOLD_FIELDS = ("lps", "start_events", "remote", "lookahead", "end")
PHOLD_ROWS = {
    "base": (1024, 16, 0.25, 0.1, 400), "remote": (1024, 16, 1, 0.1, 300), "zero": (1024, 16, 0.25, 0, 300),
    "hot": (16, 1024, 0.25, 0, 100), "deep": (65536, 16, 0.25, 0.1, 3), "wide": (1048576, 1, 0.25, 0.1, 3),
    "tiny": (64, 1, 0.25, 0.1, 100000), "tiny-hard": (64, 1, 1, 0, 80000)}
DELAYS = ("exponential", "constant", "bimodal", "heavy-tailed", "bursts", "outlier", "shifting")


def run(command):
    done = subprocess.run(["timeout", "-k", "5", "600", *shlex.split(command)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command}\nfailed with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def run_together(commands):
    """Runs independent commands at once, and reports all their events in the time of the slowest."""
    with concurrent.futures.ThreadPoolExecutor(len(commands)) as pool:
        reports = list(pool.map(run, commands))
    return {"events_committed": sum(each["events_committed"] for each in reports),
            "run_seconds": max(each["run_seconds"] for each in reports)}


def rate(report):
    """Millions per second."""
    return (report.get("updates_per_second") or report["events_committed"] / report["run_seconds"]) / 1e6


class Runs(list):
    """The reports of one command."""

    def median(self, key=None):
        return statistics.median(report[key] if key else rate(report) for report in self)

    def sooner_than(self, other: "Runs") -> str:
        """As `over`, for runs that do the same work in different numbers of events."""
        return self.over(other, lambda report: 1 / report["run_seconds"])

    def over(self, other, speed=rate):
        """The median and the quartiles of the ratios of rates, each taken within one repeat."""
        ratios = [speed(own) / speed(theirs) for own, theirs in zip(self, other)]
        low, middle, high = statistics.quantiles(ratios, method="inclusive") if len(ratios) > 1 else ratios * 3
        digits = 2 if middle < 10 else 0
        return f"{middle:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"

    def __str__(self):
        rates = [rate(report) for report in self]
        return f"{self.median():.3g} ±{50 * (max(rates) - min(rates)) / self.median():.0f}%"


def fastest(results, names):
    return max((results[name] for name in names), key=Runs.median)


def interleaved(commands):
    results = {name: Runs() for name in commands}
    for _ in range(options.repeats):
        for name, command in commands.items():
            results[name].append(run(command) if isinstance(command, str) else run_together(command))
    return results


def ours(ranks, program, flags):
    """With no ranks, it is started without mpirun, which would bind every such run to the first core."""
    launcher = f"{options.mpirun} -n {ranks} " if ranks else ""
    return f"{launcher}{shlex.quote(str(options.build / program))} --json {flags}"


def phold(ranks, row, flags):
    settings = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in zip(PHOLD_FIELDS, PHOLD_ROWS[row]))
    return ours(ranks, "examples/phold", f"{settings} {flags}")


def peers(**fields):
    return {name: command.format(**fields) for name, command in (peer.split("=", 1) for peer in options.peer)}


def table(rows):
    """Prints dictionaries as they come."""
    for index, row in enumerate(rows):
        if index == 0:
            print("\n| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        print("| " + " | ".join(f"{v:.2f}" if isinstance(v, float) else str(v) for v in row.values()) + " |", flush=True)


def draw(name, svg):
    if options.charts:
        (options.charts / name).write_text(svg)


def phold_suite():
    """The eight rows with default options. Ratios are for 2 ranks.

    Peers whose names begin with the same word are one engine in the chart.
    """
    series = {}

    def measure(row):
        heap = " ".join([shlex.quote(str(options.build / "benchmarks/heap_baseline")), *map(str, PHOLD_ROWS[row])])
        rivals = peers(**dict(zip(PHOLD_FIELDS, PHOLD_ROWS[row])))
        own = {"2 ranks": phold(2, row, ""), "1 rank": phold(1, row, "")}
        results = interleaved({**own, "heap": heap, **rivals})
        best = results["2 ranks"]
        engines = {"lookback": best.median()}
        for name in rivals:
            engines[name.split()[0]] = max(engines.get(name.split()[0], 0), results[name].median())
        for name, value in {**engines, "binary heap": results["heap"].median()}.items():
            series.setdefault(name, []).append(value)
        ratios = {"x heap": best.over(results["heap"])}
        if rivals:
            ratios["x best peer"] = best.over(fastest(results, rivals))
        return {"row": row, **results, **ratios, "MB": round(best.median("peak_rss_bytes") / 1e6)}

    rows = options.rows or list(PHOLD_ROWS)
    table(map(measure, rows))
    draw("phold.svg", charts.bars("PHOLD on 2 cores: millions of committed events per second", rows, series))


def protocols_suite():
    """The default against the fixed protocols, on 2 ranks."""
    def measure(name, command):
        results = interleaved({**{p: command(2, f"--protocol {p}" + " --no-balancing" * (p != "auto")) for p in ("sequential", "conservative", "optimistic", "auto")},
                               "2 separate runs": [command(None, "--protocol sequential")] * 2})
        return {"model": name, **results, "conservative / sequential": results["conservative"].over(results["sequential"]),
                "auto / best parallel": results["auto"].over(fastest(results, ("conservative", "optimistic")))}

    cases = {row: lambda ranks, flags, row=row: phold(ranks, row, flags) for row in PHOLD_ROWS}
    cases["zero-window"] = lambda ranks, flags: phold(ranks, "zero", f"--window 0.1 {flags}")
    cases["queueing"] = lambda ranks, flags: ours(ranks, "examples/queueing", flags)
    table(measure(row, cases[row]) for row in options.rows or cases)


def windows_suite():
    """What windows save, on real and on simulated ranks."""
    fixed = "--protocol optimistic --horizon 0.15 --no-balancing"
    results = interleaved({"windows": phold(2, "hot", f"--window 0.1 {fixed}"),
                           "--ignore-windows": phold(2, "hot", f"--window 0.1 {fixed} --ignore-windows")})
    table({"hot": name, "rate": runs, "events undone": round(runs.median("events_undone"))} for name, runs in results.items())
    results = interleaved({"servers": ours(2, "examples/queueing", ""),
                           "departures on arrival, optimistic":
                           ours(2, "benchmarks/model_rate", "--model eager-queueing --end 5000 --protocol optimistic")})
    table({"queueing": name, "rate": runs, "seconds": runs.median("run_seconds")} for name, runs in results.items())

    def gain(command: str) -> str:
        pairs = interleaved({"with": command, "without": f"{command} --ignore-windows"})
        return pairs["with"].over(pairs["without"])

    cases = {"PHOLD zero, window 0.1": lambda ranks, flags: phold(ranks, "zero", f"--window 0.1 {flags}"),
             "queueing": lambda ranks, flags: ours(ranks, "examples/queueing", f"--end 1500 {flags}"),
             "far counter": lambda ranks, flags: ours(ranks, "benchmarks/model_rate", f"--model far-counter --end 1000 {flags}")}
    table({"with windows / without": name, "1 rank": gain(command(1, "")), "2 ranks": gain(command(2, "")),
           "2 ranks, optimistic": gain(command(2, "--protocol optimistic"))} for name, command in cases.items())

    windows = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.3)
    worlds = {"2 real ranks": lambda flags: ours(2, "examples/phold", f"--lps 16 --start-events 1024 --lookahead 0 --end 20 {flags}"),
              "64 simulated ranks": lambda flags: ours(1, "benchmarks/simulated_scaling", f"--lps-per-rank 4 --start-events 64 --end 4 {flags}")}
    for name, key, flags, title in (("undone", "events_undone", fixed, "Events undone, optimistic with a horizon of 0.15"),
                                    ("rounds", "rounds", "--protocol conservative --no-balancing", "Rounds, conservative at zero lookahead")):
        series = {world: [run(command(f"{flags} --window {window}"))[key] for window in windows] for world, command in worlds.items()}
        draw(f"window-{name}.svg", charts.lines(title, "window", windows, series))


def scripts_suite() -> None:
    """Scripts against handlers, and against peers named SimPy (the machine shop) and cimba (the single queue)."""
    def halo(side: int, steps: int) -> dict[str, object]:
        def command(ranks: int, style: str) -> str:
            return ours(ranks, "examples/halo", f"--side {side} --steps {steps} --style {style}")

        results = interleaved({f"{style}, {ranks}": command(ranks, style) for style in ("script", "handlers") for ranks in (1, 2)})
        return {"side, steps": f"{side}, {steps}", **results, "1 rank": results["script, 1"].over(results["handlers, 1"]),
                "2 ranks, x better": results["script, 2"].over(fastest(results, ("handlers, 1", "handlers, 2")))}

    def against(peer: str, own: dict[str, str]) -> list[dict[str, object]]:
        results = interleaved({**own, **{name: command for name, command in peers().items() if name == peer}})
        return [{"model": name, "seconds": f"{runs.median('run_seconds'):.3g}",
                 "x peer": runs.sooner_than(results[peer]) if peer in results else ""} for name, runs in results.items()]

    table(halo(*size) for size in ((8, 20000), (32, 1500), (128, 100)))
    if not options.halo_only:
        table(against("SimPy", {"machine shop": ours(1, "examples/machine_shop", "")}) +
              against("cimba", {f"M/M/1, {style}": ours(1, "benchmarks/single_queue", f"--style {style}")
                                for style in ("store", "messages", "handlers")}))


def models_suite():
    """Models that each differ from PHOLD in one respect, and the PHOLD rows, on 1 and 2 ranks with default options."""
    variants = {"plain": "", "4 process and 6 event types": "--model mixed", "64-byte string": "--model string",
                "64 KiB states, written in order": "--model large-state",
                "64 KiB states, written at random": "--model scattered-state",
                "256 KiB states": "--model huge-state",
                "16 states that append to a vector": "--model appending --lps 16 --start-events 1024",
                "one token among 64": "--model one-token --lps 64 --end 4e6",
                "a CSV row per event": "--model output",
                "half of all events to one process": "--hotspot 0.67", "fan-out of 1,000": "--fan-out 1000",
                **{f"{name} delays": f"--delays {name}" for name in DELAYS[1:]},
                "1 microsecond handlers": "--work-ns 1000 --end 20", "10 microsecond handlers": "--work-ns 10000 --end 2"}
    cases = {name: lambda ranks, flags=flags: ours(ranks, "benchmarks/model_rate", flags + " --end 200" * ("--end" not in flags))
             for name, flags in variants.items()}
    cases.update({f"PHOLD {row}": lambda ranks, row=row: phold(ranks, row, "") for row in PHOLD_ROWS})
    cases["PHOLD zero, window 0.1"] = lambda ranks: phold(ranks, "zero", "--window 0.1")
    cases["queueing"] = lambda ranks: ours(ranks, "examples/queueing", "")
    table({"model": name, **on_one_and_two(command)} for name, command in cases.items())


def on_one_and_two(command: Callable[[int], str], rivals: dict[str, str] | None = None) -> dict[str, object]:
    results = interleaved({"1 rank": command(1), "2 ranks": command(2), **(rivals or {})})
    row = {"1 rank": results["1 rank"], "2 ranks": results["2 ranks"], "2 / 1": results["2 ranks"].over(results["1 rank"]),
           "ranks in use": round(results["2 ranks"].median("ranks_in_use"))}
    if rivals is not None:
        row["x best peer"] = results["2 ranks"].over(fastest(results, rivals)) if rivals else ""
    return row


def cellular_suite() -> None:
    """The cellular network with default options. Peers run the even load with a hash table."""
    def measure(kind: str, load: str) -> dict[str, object]:
        return {"table, load": f"{kind}, {load}",
                **on_one_and_two(lambda ranks: ours(ranks, "examples/cellular", f"--table {kind} --load {load}"),
                                 {} if kind == "list" else peers())}

    table(measure(*case) for case in (("library", "even"), ("std", "even"), ("list", "skewed"), ("list", "moving")))


def oversubscribed_suite():
    """The base row on more ranks than there may be cores."""
    results = interleaved({ranks: phold(ranks, "base", "--protocol optimistic --no-balancing") for ranks in (2, 4, 8)})
    table({"ranks": ranks, "rate": runs, "/ 2 ranks": runs.over(results[2])} for ranks, runs in results.items())


def scaling_suite() -> None:
    """Counts on a simulated network."""
    keys = ("messages_per_event", "bytes_per_event", "efficiency", "speedup", "peak_bytes_per_rank")
    cluster = "--ranks-per-node 16 --message-ns 250 --bandwidth 12.5e9"
    cases = [("nearby", "plain", ranks) for ranks in (16, 256, 1024)] + [
        ("uniform", network, ranks) for network in ("plain", "cluster") for ranks in (16, 64, 256, 1024)]

    def measure(destinations: str, network: str, ranks: int) -> dict[str, object]:
        flags = f"--protocol optimistic --no-balancing --ranks {ranks} --destinations {destinations} " + cluster * (network == "cluster")
        report = run(ours(1, "benchmarks/simulated_scaling", flags))
        return {"destinations": destinations, "network": network, "simulated ranks": ranks,
                **{key.replace("_", " "): f"{report[key]:.3g}" for key in keys}}

    table(measure(*case) for case in cases)


def tcp_suite() -> None:
    """PHOLD without balancing, for an --mpirun that chooses TCP and turns shared memory off."""
    table({"row": row, **on_one_and_two(lambda ranks, row=row: phold(ranks, row, "--no-balancing"))} for row in ("base", "zero"))


def bulk_suite():
    """Nanoseconds per process or node on 2 ranks, at three sizes."""
    def measure(side):
        with tempfile.TemporaryDirectory() as folder:
            return run(ours(2, "benchmarks/bulk_rate", f"--side {side} --folder {shlex.quote(folder)}"))["nanoseconds"]

    sides = {"10,000": 100, "1 million": 1000, "10 million": 3163}
    repeats = [{size: measure(side) for size, side in sides.items()} for _ in range(options.repeats)]
    table({"task": task, **{size: round(statistics.median(each[size][task] for each in repeats)) for size in sides}}
          for task in repeats[0]["10,000"])


def graph_suite():
    """Node updates on 2 ranks."""
    def measure(graph, work, mode):
        rivals = peers(graph=graph, work=work, mode=mode, steps=40 if graph == "torus" else 10)
        results = interleaved({"lookback": ours(2, "benchmarks/graph_rate", f"--graph {graph} --work {work} --mode {mode}"), **rivals})
        ratios = {f"x {name}": results["lookback"].over(results[name]) for name in rivals}
        return {"workload": f"{graph} {work}, {mode}", **results, **ratios, "MiB per rank": round(results["lookback"].median("peak_rss_bytes") / 2 ** 21, 1)}

    table(measure(graph, *case) for graph in ("torus", "random")
          for case in (("read", "ghost"), ("read", "global-ghost"), ("read", "hard-sync"), ("write", "hard-sync")))


if __name__ == "__main__":
    suites = {name[:-len("_suite")]: suite for name, suite in list(globals().items()) if name.endswith("_suite")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--build", type=pathlib.Path, default=pathlib.Path("build"), help="the build folder")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--rows", nargs="+", choices=[*PHOLD_ROWS, "zero-window", "queueing"],
                        help="for the phold and protocols suites; the last two are only in the latter")
    parser.add_argument("--halo-only", action="store_true", help="for the scripts suite")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--mpirun", default="mpirun --oversubscribe")
    parser.add_argument("--charts", type=pathlib.Path, metavar="FOLDER", help="where to write SVG charts")
    options = parser.parse_args()
    if options.suite == "phold" and set(options.rows or ()) - set(PHOLD_ROWS):
        parser.error("the phold suite has only the rows " + ", ".join(PHOLD_ROWS))
    suites[options.suite]()
