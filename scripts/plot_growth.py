#!/usr/bin/env python3
"""Draws docs/growth.svg from `tenon-bench --benchmark_format=json` on standard input."""

import json
import math
import sys

SERIES = {
    "plan/services": ("Planning services", "#0072b2"),
    "plan/all_different": ("Planning, all different", "#d55e00"),
    "cluster_state/realistic": ("Cluster state", "#009e73"),
    "cluster_state/all_different": ("State, all different", "#cc79a7"),
}
# The field, its title, and the powers of ten that its axis spans.
PANELS = [("cpu_time", "CPU time, ms", 1, 5), ("MiB", "Memory, MiB", 0, 4)]
FIRST_PODS, LAST_PODS = 3, 6
WIDTH, HEIGHT, MARGIN = 270, 240, 70

Run = dict[str, float]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def line(points: list[tuple[float, float]], style: str) -> str:
    joined = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polyline points="{joined}" fill="none" {style}/>'


def panel(runs: dict[str, list[Run]], index: int) -> list[str]:
    field, title, low, high = PANELS[index]
    left, top = MARGIN + index * (WIDTH + MARGIN + 20), 30

    def at(pods: float, value: float) -> tuple[float, float]:
        x = left + (pods - FIRST_PODS) / (LAST_PODS - FIRST_PODS) * WIDTH
        return x, top + (high - value) / (high - low) * HEIGHT

    parts = [text(left + WIDTH / 2, 18, title), text(left + WIDTH / 2, top + HEIGHT + 36, "Pods")]
    for power in range(low, high + 1):
        parts.append(line([at(FIRST_PODS, power), at(LAST_PODS, power)], 'stroke="#ddd"'))
        parts.append(text(left - 6, at(FIRST_PODS, power)[1] + 4, f"{10**power:,}", "end"))
    for power in range(FIRST_PODS, LAST_PODS + 1):
        parts.append(line([at(power, low), at(power, high)], 'stroke="#ddd"'))
        parts.append(text(at(power, low)[0], top + HEIGHT + 18, f"{10**power:,}"))
    linear = [at(FIRST_PODS, low), at(LAST_PODS, low + LAST_PODS - FIRST_PODS)]
    parts.append(line(linear, 'stroke="#888" stroke-dasharray="4"'))
    for name, (_, colour) in SERIES.items():
        points = [at(math.log10(run["pods"]), math.log10(run[field])) for run in runs[name]]
        parts.append(line(points, f'stroke="{colour}" stroke-width="2"'))
    return parts


def main() -> None:
    runs: dict[str, list[Run]] = {name: [] for name in SERIES}
    for each in json.load(sys.stdin)["benchmarks"]:
        name, _, size = each["name"].rpartition("/")
        run = {"pods": int(size)} | each
        if name in runs and run["pods"] >= 10**FIRST_PODS:
            runs[name].append(run)
    parts = [*panel(runs, 0), *panel(runs, 1)]
    for index, (label, colour) in enumerate([*SERIES.values(), ("Linear (dashed)", "#888")]):
        parts.append(text(85 + index * 145, 335, label, colour=colour))
    print('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 350" font-size="12"')
    print('  font-family="sans-serif"><rect width="750" height="350" fill="white"/>')
    print("\n".join(parts), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
