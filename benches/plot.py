"""Plot compile time against run time, each over Cranelift's.

Usage: plot.py RESULTS.json OUT.svg
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

COLOURS = {"surmise": "#0072b2", "winch": "#d55e00", "cranelift": "#555555"}


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "race"})
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for compiler, colour in COLOURS.items():
        rows = [row for row in results.values() if "run_ms" in row[compiler]]
        xs, ys = (
            [row[compiler][time] / row["cranelift"][time] for row in rows]
            for time in ("compile_ms", "run_ms")
        )
        axes.scatter(xs, ys, s=18, color=colour, alpha=0.5, linewidths=0)
        mean = geometric_mean(xs), geometric_mean(ys)
        axes.scatter(*mean, s=90, color=colour, marker="D", label=compiler.title())
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="Compile time over Cranelift's", ylabel="Run time over Cranelift's")
    for axis, ticks in [(axes.xaxis, [0.1, 0.2, 0.5, 1]), (axes.yaxis, [0.5, 0.7, 1, 1.5, 2, 3])]:
        axis.set_ticks(ticks, labels=[str(tick) for tick in ticks])
    axes.minorticks_off()
    axes.grid(color="#e5e5e5")
    axes.set_axisbelow(True)
    axes.legend()
    figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
