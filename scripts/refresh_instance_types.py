#!/usr/bin/env python3
"""Rewrites data/instance-types.json from AWS's APIs, with the caller's credentials."""

import argparse
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

REGION = "us-east-1"
# The members of a description that Tenon and the sandbox read, at whatever depth.
KEPT = set(
    """
    InstanceType BareMetal CurrentGeneration Hypervisor SupportedUsageClasses
    SupportedVirtualizationTypes ProcessorInfo Manufacturer SupportedArchitectures
    SustainedClockSpeedInGhz SupportedFeatures VCpuInfo DefaultVCpus MemoryInfo SizeInMiB
    InstanceStorageInfo TotalSizeInGB NvmeSupport EbsInfo EbsOptimizedSupport EbsOptimizedInfo
    MaximumBandwidthInMbps MaximumEbsAttachments AttachmentLimitType NetworkInfo
    DefaultNetworkCardIndex EnaSupport EncryptionInTransitSupported Ipv4AddressesPerInterface
    MaximumNetworkInterfaces NetworkCards NetworkCardIndex BaselineBandwidthInGbps EfaInfo
    MaximumEfaInterfaces PlacementGroupInfo SupportedStrategies GpuInfo Gpus Name Count NeuronInfo
    NeuronDevices CoreInfo InferenceAcceleratorInfo Accelerators
    """.split()  # noqa: SIM905
)
LINUX_ON_DEMAND = {
    "regionCode": REGION,
    "preInstalledSw": "NA",
    "operatingSystem": "Linux",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}
PRODUCTS = [
    {"tenancy": "Shared", "productFamily": "Compute Instance"},
    {"tenancy": "Dedicated", "productFamily": "Compute Instance (bare metal)"},
]


def aws(service: str, action: str, request: dict[str, Any], member: str) -> list[Any]:
    """Every page of one list. Exits if there is none."""
    command = ["aws", "--region", REGION, "--output", "json", service, action]
    for option, value in request.items():
        command += [f"--{option}", value if isinstance(value, str) else json.dumps(value)]
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        sys.exit("The aws command is missing; `make build` installs one in .env/bin.")
    items: list[Any] = json.loads(done.stdout).get(member, []) if done.returncode == 0 else []
    if not items:
        sys.exit(f"{service} {action} gave nothing, so nothing was changed. {done.stderr.strip()}")
    return items


def trimmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: trimmed(member) for key, member in value.items() if key in KEPT}
    return [trimmed(item) for item in value] if isinstance(value, list) else value


def fetch_types() -> list[Any]:
    filters = [
        {"Name": "supported-virtualization-type", "Values": ["hvm"]},
        {"Name": "processor-info.supported-architecture", "Values": ["x86_64", "arm64"]},
    ]
    return aws("ec2", "describe-instance-types", {"filters": filters}, "InstanceTypes")


def fetch_zones() -> dict[str, set[str]]:
    zones: dict[str, set[str]] = {}
    request = {"location-type": "availability-zone"}
    for each in aws("ec2", "describe-instance-type-offerings", request, "InstanceTypeOfferings"):
        if each["Location"][:-1] == REGION:  # Not Local Zones.
            zones.setdefault(each["InstanceType"], set()).add(each["Location"][-1])
    return zones


def fetch_prices() -> dict[str, float]:
    prices = {}
    for product in PRODUCTS:
        terms = (LINUX_ON_DEMAND | product).items()
        filters = [{"Type": "TERM_MATCH", "Field": key, "Value": value} for key, value in terms]
        request = {"service-code": "AmazonEC2", "filters": filters}
        for item in map(json.loads, aws("pricing", "get-products", request, "PriceList")):
            for term in item["terms"].get("OnDemand", {}).values():
                for dimension in term["priceDimensions"].values():
                    if (price := float(dimension["pricePerUnit"]["USD"])) > 0:
                        prices[item["product"]["attributes"]["instanceType"]] = price
    return prices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[1] / "data/instance-types.json"
    parser.add_argument("file", nargs="?", type=Path, default=default)
    file: Path = parser.parse_args().file
    known = json.loads(file.read_text())["InstanceTypes"] if file.exists() else []
    types = {each["InstanceType"]: each for each in known}

    described, zones, prices = fetch_types(), fetch_zones(), fetch_prices()
    for description in described:
        name = description["InstanceType"]
        extra = types.get(name, {}).get("Extra", {})
        extra["Zones"] = "".join(sorted(zones.get(name, [])))
        extra.pop("OnDemandPrice", None)
        if name in prices:
            extra["OnDemandPrice"] = prices[name]
        types[name] = trimmed(description) | {"Extra": extra}

    # In name order, and with all but the types on the first line: Tenon relies on both.
    lines = [json.dumps(types[name], separators=(",", ":")) for name in sorted(types)]
    head = f'{{"Region":"{REGION}","PricesAsOf":"{datetime.now(UTC):%Y-%m}","InstanceTypes":[\n'
    draft = file.with_suffix(".new")
    draft.write_text(head + ",\n".join(lines) + "\n]}\n")
    draft.replace(file)
    print(f"{file}: {len(types)} types, {len(types) - len(known)} of them new")


if __name__ == "__main__":
    main()
