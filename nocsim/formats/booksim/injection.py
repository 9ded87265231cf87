"""When a config's sources create packets: sizes, rates and bursts."""

from typing import Any

from nocsim.errors import InputError
from nocsim.formats.booksim.config import Config
from nocsim.formats.booksim.syntax import call, items
from nocsim.limits import MAX_CYCLES, MAX_FLITS
from nocsim.text.file import as_number, whole_number
from nocsim.workload import Bursts

_BURST_KEYS = ("burst_alpha", "burst_beta", "burst_r1")
_ROUNDING = 1e-9


def read_injection(config: Config, classes: int) -> list[dict[str, Any]]:
    """For each class, the fields that every `Traffic` has."""
    keys = ("packet_size", "injection_rate", "injection_process")
    settings = zip(*(config.by_class(key, classes) for key in keys), strict=True)
    return [_injection(config, size, rate, process) for size, rate, process in settings]


def _injection(config: Config, size: str, rate: str, process: str) -> dict[str, Any]:
    flits = _packet_flits(config, size)
    load = _load(config, rate, flits)
    bursts = _bursts(config, process, packet_rate=load / flits)
    if bursts and load / flits / bursts.duty > 1 + _ROUNDING:
        most = bursts.duty * (flits if config.flag("injection_rate_uses_flits") else 1)
        raise config.refusal(
            "injection_rate",
            f"on_off sources that are on {bursts.duty:.1%} of the time reach at most {most:g} "
            "(BookSim silently offers less); lower it, or raise burst_alpha",
        )
    return {"packet_flits": flits, "load": load, "bursts": bursts}


def _packet_flits(config: Config, size: str) -> int:
    sizes = {whole_number("packet_size", item, 1, MAX_FLITS) for item in items(size)}
    if len(sizes) > 1:
        raise config.refusal(
            "packet_size", "nocsim does not support mixed sizes in a class; give each size a class"
        )
    return sizes.pop()


def _load(config: Config, text: str, flits: int) -> float:
    in_flits = config.flag("injection_rate_uses_flits")
    rate, most = as_number(text), flits if in_flits else 1
    if rate is None or not 0 <= rate <= most:
        unit = "flits" if in_flits else "packets"
        raise config.refusal(
            "injection_rate", f"it should be a number from 0 to {most}, in {unit} a cycle"
        )
    # Fifteen digits keep 0.07 × 3 from becoming 0.21000000000000002.
    return rate if in_flits else float(f"{rate * flits:.15g}")


def _bursts(config: Config, process: str, packet_rate: float) -> Bursts | None:
    name, arguments = call(process)
    if name == "bernoulli":
        return None
    if name != "on_off":
        raise config.refusal("injection_process", "it should be bernoulli or on_off")
    if len(arguments) > len(_BURST_KEYS) or None in map(as_number, arguments):
        raise config.refusal("injection_process", "it should read on_off({alpha,beta,r1})")
    texts = arguments + [config.text(key) for key in _BURST_KEYS[len(arguments) :]]
    alpha, beta, r1 = map(_chance, _BURST_KEYS, texts)
    given = f"burst_alpha = {alpha:g}, burst_beta = {beta:g} and burst_r1 = {r1:g}"
    if sum(chance < 0 for chance in (alpha, beta, r1)) != 1:
        raise InputError(f"{given}, but injection_rate decides one of them; set just one to -1.0")
    if packet_rate == 0 and r1 >= 0:
        return None
    if 0 <= r1 < packet_rate - _ROUNDING:
        raise InputError(
            f"burst_r1 = {r1:g}, but bursts need at least the mean rate, "
            f"{packet_rate:g} packets a cycle; raise it, or lower injection_rate"
        )
    if r1 >= 0 and r1 < packet_rate + _ROUNDING:
        return None  # always on
    if alpha < 0:
        alpha = beta * packet_rate / (r1 - packet_rate)
    elif beta < 0:
        beta = alpha * (r1 - packet_rate) / packet_rate
    if beta == 0 and alpha > 0:
        return None  # never off again
    if not all(1 / MAX_CYCLES <= chance <= 1 + _ROUNDING for chance in (alpha, beta)):
        raise InputError(
            f"{given} mean chances of {alpha:g} to switch on and {beta:g} to switch off, "
            "but each should be above 0 and at most 1; change them or injection_rate"
        )
    return Bursts(on_cycles=max(1, 1 / beta), off_cycles=max(1, 1 / alpha))


def _chance(key: str, text: str) -> float:
    chance = as_number(text)
    if chance is None or chance > 1:
        raise InputError(f"{key} = {text}, but it should be from 0 to 1, or -1.0 to be derived")
    return chance
