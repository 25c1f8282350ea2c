#!/usr/bin/env python3
"""Plots the ratio of every row that `race.py --save` wrote, by group, with each group's geometric mean.

usage: plot-race.py ROWS.csv PLOT.png
"""

import csv
import math
import statistics
import sys
from collections import defaultdict

from matplotlib import pyplot, ticker

groups: dict[str, list[float]] = defaultdict(list)
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        if not math.isfinite(float(row["ratio"])):
            sys.exit(f"{row['row']} has no ratio, so the plot would leave it out")
        groups[row["group"]].append(float(row["ratio"]))

figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
for line, ratios in enumerate(groups.values()):
    # Rows keep their order from top to bottom, which also keeps the dots apart.
    heights = [line + 0.6 * ((index + 0.5) / len(ratios) - 0.5) for index in range(len(ratios))]
    axes.scatter(ratios, heights, s=10, color=["tab:red" if ratio > 1 else "tab:blue" for ratio in ratios])
    axes.vlines(statistics.geometric_mean(ratios), line - 0.4, line + 0.4, color="black")
axes.axvline(1, color="gray", linewidth=1)
axes.set(xscale="log", xlabel="our time over the best rival's; a dot for each row, a bar at the mean")
axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
axes.xaxis.set_major_formatter("{x:g}")
axes.xaxis.set_minor_formatter(ticker.NullFormatter())
axes.set_yticks(range(len(groups)), [f"{name} ({len(ratios)})" for name, ratios in groups.items()])
axes.invert_yaxis()
axes.grid(axis="x", alpha=0.3)
figure.savefig(sys.argv[2], dpi=100)
