import os

import pytest
from harness import Sandbox
from peers import running_moto

LOG_LINES_SHOWN = 40
started = []

# The AWS clients inside this process must not find a real account either.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
)


@pytest.fixture(scope="module")
def start_sandbox(tmp_path_factory):
    """Starts sandboxes that last until the module's tests end, unless a test stops one sooner.

    It takes the arguments of `Sandbox.up`.
    """

    def start(**options):
        started.append(Sandbox(tmp_path_factory.mktemp("sandbox")))
        return started[-1].up(**options)

    yield start
    while started:
        started.pop().command("down", check=False)


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    """One sandbox for a whole module. Override this to give it other options."""
    return start_sandbox()


@pytest.fixture
def moto(tmp_path):
    """An imitation of AWS that is not ours."""
    with running_moto(tmp_path / "moto.log") as server:
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        for log in (
            each.dir / f"{name}.log" for each in started for name in ("simulator", "controller")
        ):
            if log.exists():
                report.sections.append(
                    (str(log), "\n".join(log.read_text().splitlines()[-LOG_LINES_SHOWN:]))
                )
    return report
