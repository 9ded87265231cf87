"""Which VCs each class may use."""

from dataclasses import dataclass

from nocsim.base.errors import InputError
from nocsim.plan.vc_shortage import cure, parts_replies, quote_vcs
from nocsim.routing.base import ODD_VCS, vc_range
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.workload import Reply


@dataclass(frozen=True)
class VcGroups:
    """Classes with the same VCs form a group. An idle class joins the first, as it uses none."""

    masks: tuple[int, ...]
    of_class: tuple[int, ...]
    cause: str | None
    """The key that keeps some class from some VC, if any does."""

    @property
    def reserved(self) -> bool:
        return self.cause is not None


def group_vcs(scenario: Scenario, network: Network) -> VcGroups:
    masks, idle = _masks(scenario, network), scenario.idle_classes
    busy = [place for place in range(len(masks)) if not idle[place]]
    distinct, cause = tuple(dict.fromkeys(masks[place] for place in busy)), None
    if distinct != (vc_range(0, network.most_vcs),):
        cause = "separate_vcs" if parts_replies(scenario) else "reserved_vcs"
        cause = "vc_range" if any(scenario.traffic[place].vc_range for place in busy) else cause
    of_class = (0 if idle[place] else distinct.index(mask) for place, mask in enumerate(masks))
    return VcGroups(distinct, tuple(of_class), cause)


def _masks(scenario: Scenario, network: Network) -> list[int]:
    """Each class's mask of VCs. Reserved VCs are the lowest, in the order of their classes."""
    reserved, apart = sum(each.reserved_vcs for each in scenario.traffic), parts_replies(scenario)
    classes = zip(scenario.traffic, scenario.idle_classes, strict=True)
    others = any(not (each.reserved_vcs or idle) for each, idle in classes)
    if (needed := reserved + others + apart) > network.fewest_vcs:
        need = f"the classes' reserved_vcs need {needed}"
        need += f", with {'two' if apart else 'one'} for the others" * others
        need = need if reserved else "replies with separate_vcs need 2"
        raise InputError(f"{quote_vcs(scenario, network)}, but {need}{cure(scenario, network, 1)}")
    half = (reserved + network.fewest_vcs + 1) // 2 if apart else network.most_vcs
    further = vc_range(network.fewest_vcs, network.most_vcs) * apart
    masks, first = [], 0
    for place, traffic in enumerate(scenario.traffic):
        if traffic.vc_range:
            lowest, highest = traffic.vc_range
            if lowest < reserved or highest >= network.fewest_vcs:
                limit = f"the first {reserved} are reserved"
                raise InputError(
                    f"traffic[{place}].vc_range = {[lowest, highest]}, but "
                    f"{limit if lowest < reserved else quote_vcs(scenario, network)}"
                    f"{cure(scenario, network, 1)}"
                )
            masks.append(vc_range(lowest, highest + 1))
        elif apart and isinstance(traffic, Reply) and traffic.separate_vcs:
            masks.append(vc_range(half, network.fewest_vcs) | further & ODD_VCS)
        else:
            own = vc_range(first, first + traffic.reserved_vcs)
            masks.append(own or vc_range(reserved, half) | further & ~ODD_VCS)
        first += traffic.reserved_vcs
    return masks
