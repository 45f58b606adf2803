"""Reads the tables of the reference pages."""

import re

from harness import ROOT

KINDS = ("nodepool", "nodeclaim", "node", "ec2nodeclass", "capacitybuffer")


def rows(page, first_heading):
    """The cells of each row of the page's tables whose first column has this heading."""
    inside = False
    for line in (ROOT / "docs" / page).read_text().splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if not line.startswith("|"):
            inside = False
        elif cells[0] == first_heading:
            inside = True
        elif inside and not line.startswith("|---"):
            yield cells


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def metrics():
    """The type and the labels of each metric, by its name."""
    named_sets = {name: quoted(labels) for name, labels in rows("metrics.md", "Set")}
    found = {}
    for names, kind, labels, _ in rows("metrics.md", "Metric"):
        in_sets = [
            each for name, members in named_sets.items() if name in labels for each in members
        ]
        for name in quoted(names):
            for spelling in (*(f"{each}_" for each in KINDS), ""):
                found[name.replace("KIND_", spelling)] = kind, {*quoted(labels), *in_sets}
    return found


def event_reasons():
    return {reason for row in rows("metrics.md", "Reason") for reason in quoted(row[0])}
