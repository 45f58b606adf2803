"""`tenon catalog`, which needs no sandbox."""

import csv
import json

import pytest
from harness import run


def catalog(*words, **options):
    return run("tenon", "catalog", *words, **options)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["m5.*xlarge", "-l", "cpu<=16", "--sort", "cpu"], "m5.xlarge m5.2xlarge m5.4xlarge"),
        (
            ["?6g.large", "-l", "category=c|r", "--sort", "price", "--reverse"],
            "r6g.large c6g.large",
        ),
        (["m5.large", "m6g.large", "-l", "kubernetes.io/arch!=arm64"], "m5.large"),
        (["g4dn.xlarge", "m5.large", "-l", "!gpu-count"], "m5.large"),
        (["?5.large", "--fits", "cpu=1,memory=7Gi"], "r5.large"),
        (["hpc6a.*", "m5.large", "--sort", "price-per-cpu"], "m5.large hpc6a.48xlarge"),
        (["nothing"], ""),
    ],
)
def test_filters_and_sorts(words, names):
    assert list(json.loads(catalog(*words, "-o", "json").stdout)) == names.split()


def test_each_format_tells_the_same():
    entry = json.loads(catalog("m5.large", "-o", "json").stdout)["m5.large"]
    assert (entry["allocatable"]["memory"], entry["price"]) == ("6903Mi", 0.096)
    table = catalog("m5.large", "--region", "eu-west-1").stdout
    assert " ".join(table.splitlines()[1].split()) == "m5.large amd64 2 8 1.93 6.74 29 - 0.096"
    assert "estimates for eu-west-1" in table

    sheet = catalog("m5.large", "-o", "csv").stdout.replace("0.096", "0.05")
    [row] = csv.DictReader(catalog("--prices", "-", "-o", "csv", stdin=sheet).stdout.splitlines())
    assert (row["instance_type"], row["on_demand"], row["pods"]) == ("m5.large", "0.05", "29")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-l", "colour=red"], '"colour" is no label'),
        (["-l", "cpu>many"], "one whole number"),
        (["--fits", "memory"], "memory=10Gi"),
        (["--region", "us-east-1a"], "such as eu-west-1"),
        (["--prices", "/no/such.csv"], "/no/such.csv"),
    ],
)
def test_bad_input_names_the_cause(words, complaint):
    done = catalog(*words, check=False)
    assert done.returncode == 1 and complaint in done.stderr
