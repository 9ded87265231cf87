"""Running a BookSim 2 binary and reading what it prints."""

import re
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path

LATENCY = "Packet latency average"
ACCEPTED = "Accepted flit rate average"
BATCH_CYCLES = "Average batch duration"


def command(binary: Path, config: Path, settings: Mapping[str, object]) -> list[str]:
    """To be run in the config's folder, where BookSim looks for a network file."""
    pairs = (f"{key}={value}" for key, value in settings.items())
    return [str(binary.resolve()), config.name, *pairs]


def fixed_window(warmup_cycles: int, measure_cycles: int) -> dict[str, object]:
    """Settings that stop BookSim from ending a run early. The window is whole warm-ups long."""
    return {
        "sample_period": warmup_cycles,
        "warmup_periods": 1,
        "max_samples": 1 + measure_cycles // warmup_cycles,
        "latency_thres": -1.0,
        "stopping_thres": 0.0,
        "acc_stopping_thres": 0.0,
    }


def figure(output: str, name: str) -> float:
    """The last value printed under a name, such as 'Packet latency average'."""
    values = re.findall(rf"^{name}\s*= (\S+)", output, re.MULTILINE)
    if not values:
        raise RuntimeError(f"BookSim printed no {name!r}; it ended with: {output[-300:]}")
    return float(values[-1])


def overall(output: str, name: str, traffic_class: int | None = None) -> float:
    """A figure of one class. Of all classes, the accepted load is a sum and the rest are means."""
    classes = output.split("====== Traffic class")[1:]
    if len(classes) < 2:
        return figure(output, name)
    values = [figure(each, name) for each in classes]
    if traffic_class is not None:
        return values[traffic_class]
    if name == ACCEPTED:
        return sum(values)
    return statistics.fmean(values, [figure(x, "Accepted packet rate average") for x in classes])


def run(binary: Path, config: Path, settings: Mapping[str, object]) -> str:
    arguments = command(binary, config, settings)
    done = subprocess.run(arguments, cwd=config.parent, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr
