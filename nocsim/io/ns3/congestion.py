"""A configuration's congestion control, and its thresholds of ECN."""

from collections.abc import Callable
from typing import Any

from nocsim.base.errors import InputError
from nocsim.config.pacing import Hpcc, MellanoxDcqcn, Pacing, SpeedMarking, Window
from nocsim.files.text import as_number, located
from nocsim.io.document import Document
from nocsim.io.ns3.fabric import Fabric
from nocsim.io.ns3.rows import gbytes_per_s
from nocsim.io.ns3.switches import Scale
from nocsim.io.ns3.topology import TopologyFile

NO_CONTROL, DCQCN, HPCC = 0, 1, 3
_UNMODELLED = {7: "TIMELY", 8: "DCTCP", 10: "HPCC-PINT"}
_NEVER_BYTES = 2**40
_MAPS = ("KMIN_MAP", "KMAX_MAP", "PMAX_MAP")
_FIXED = {
    "RATE_BOUND": (True, True),
    "HAS_WIN": (True, True),
    "VAR_WIN": (False, True),
    "FAST_REACT": (True, True),
    "MULTI_RATE": (True, False),
    "SAMPLE_FEEDBACK": (False, False),
}
"""For each flag, ns-3's default, and the one value that HPCC has here."""

PacingFor = Callable[[int], Pacing | None]
"""From a flow's base round trip in ns, its pacing."""


def flag(config: Document, key: str, default: bool) -> bool:
    return bool(config.integer(key, 0, 1, int(default)))


def read_mode(config: Document) -> int:
    if (mode := config.integer("CC_MODE", 0, 2**31, DCQCN)) not in (NO_CONTROL, DCQCN, HPCC):
        raise config.refusal(
            "CC_MODE",
            f"{_UNMODELLED.get(mode, 'that')} is not built in; add CC_MODE=1 for DCQCN, 3 for HPCC "
            "or 0 for none, or convert with one of those and give your own pacing function",
        )
    return mode


def read_pacing(config: Document, fabric: Fabric, scale: Scale, notes: list[str]) -> PacingFor:
    """A window is a round trip at the wire's rate, but ns-3 counts only payloads against it."""
    mode, has_window = read_mode(config), flag(config, "HAS_WIN", True)
    if mode == NO_CONTROL or (mode == DCQCN and not flag(config, "ENABLE_QCN", True)):
        flits_per_ns = max(nic.cable.gbytes_per_s for nic in fabric.nics) / scale.flit_bytes
        return lambda ns: Window(flits=max(round(ns * flits_per_ns), 1)) if has_window else None

    def rate(key: str, default: str) -> float:
        """A rate of payloads, where ns-3's includes the headers."""
        return gbytes_per_s(key, config.text(key, default)) * (1 - scale.framing_overhead)

    _require(config, "RATE_BOUND")
    least, increase = rate("MIN_RATE", "100Mb/s"), rate("RATE_AI", "50Mb/s")
    if mode == HPCC:
        _require(config, "HAS_WIN", "VAR_WIN", "FAST_REACT", "MULTI_RATE", "SAMPLE_FEEDBACK")
        hpcc = Hpcc(
            target_utilization=config.real("U_TARGET", 0.01, 1, 0.95),
            additive_stages=config.integer("MI_THRESH", 0, 1000, 5),
            increase_gbytes_per_s=increase,
            least_gbytes_per_s=least,
        )
        return lambda ns: hpcc.replace(round_trip_ns=max(ns, 1))
    dcqcn = MellanoxDcqcn(
        gain=config.real("EWMA_GAIN", 0, 1, 1 / 256),
        estimate_ns=1000 * config.real("ALPHA_RESUME_INTERVAL", 1e-3, 1e6, 55),
        cut_ns=1000 * config.real("RATE_DECREASE_INTERVAL", 1e-3, 1e6, 4),
        clamps_target=flag(config, "CLAMP_TARGET_RATE", False),
        increase_ns=1000 * config.real("RP_TIMER", 1e-3, 1e6, 900),
        recovery_stages=config.integer("FAST_RECOVERY_TIMES", 0, 1000, 5),
        increase_gbytes_per_s=increase,
        hyper_increase_gbytes_per_s=rate("RATE_HAI", "100Mb/s"),
        mark_by_speed=_marking(config, fabric.file, notes),
        least_gbytes_per_s=least,
    )
    if not has_window:
        return lambda _: dcqcn
    follows, payload = flag(config, "VAR_WIN", False), 1 - scale.framing_overhead
    return lambda ns: dcqcn.replace(window_ns=max(ns, 1) / payload, window_follows_rate=follows)


def _require(config: Document, *keys: str) -> None:
    for key in keys:
        default, needed = _FIXED[key]
        if flag(config, key, default) != needed:
            source = "" if key in config else " by ns-3's default"
            raise InputError(
                f"{key} = {not needed:d}{source}, but that is not modelled; add {key}={needed:d}"
            )


def _marking(
    config: Document, topology: TopologyFile, notes: list[str]
) -> tuple[SpeedMarking, ...]:
    """A row for each speed in the network. NVSwitches mark nothing."""
    ports = [(end, x.gbytes_per_s) for ends, x in topology.cables.items() for end in ends]
    marking = {x for end, x in ports if end in topology.switches and end not in topology.nvswitches}
    of_nvlinks = {x for end, x in ports if end in topology.nvswitches}
    if both := of_nvlinks & marking:
        notes.append(
            f"unlike in ns-3, NVSwitches mark at {min(both) * 8:g}Gbps, as other switches do"
        )
    rows: dict[float, dict[str, Any]] = {
        x: {"mark_from_bytes": _NEVER_BYTES} for x in of_nvlinks - marking
    }
    if any(key in config for key in _MAPS):
        maps = [_by_speed(config, key, marking) for key in _MAPS]
        for speed in marking:
            first, last, chance = (each[speed] for each in maps)
            rows[speed] = {
                "mark_from_bytes": round(1000 * first),
                "mark_all_from_bytes": round(1000 * last),
                "mark_chance": chance,
            }
    with located(", ".join(_MAPS)):
        return tuple(SpeedMarking(gbytes_per_s=x, **rows[x]) for x in sorted(rows))


def _by_speed(config: Document, key: str, speeds: set[float]) -> dict[float, float]:
    """A count, and so many pairs of bits a second and a value."""
    count, *numbers = [as_number(word) for word in config.text(key).split()] or [None]
    known = [x for x in numbers if x is not None and 0 <= x <= 1e18]
    if count is None or not len(known) == len(numbers) == 2 * count or len(known) % 2:
        raise config.refusal(key, "it should be a count, and so many pairs of a speed and a value")
    values = dict(zip(map(round, known[::2]), known[1::2], strict=True))
    if missing := [x for x in sorted(speeds) if round(x * 8e9) not in values]:
        raise InputError(
            f"{key} has no value for the links of {missing[0] * 8:g}Gbps; add "
            f"{round(missing[0] * 8e9)} and one, and raise its count"
        )
    return {speed: values[round(speed * 8e9)] for speed in speeds}
