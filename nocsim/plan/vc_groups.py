"""Which VCs each class may use."""

from dataclasses import dataclass

from nocsim.errors import InputError
from nocsim.routing.base import vc_range
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.workload import Reply


@dataclass(frozen=True)
class VcGroups:
    """Classes with the same VCs form a group."""

    masks: tuple[int, ...]
    of_class: tuple[int, ...]
    routing_vcs: int
    """The VCs that the routing can count on in every group at every router."""
    cause: str | None
    """The key that keeps some class from some VC, if any does."""

    @property
    def reserved(self) -> bool:
        return self.cause is not None

    @property
    def overlap(self) -> bool:
        return any(a & b for place, a in enumerate(self.masks) for b in self.masks[:place])


def group_vcs(scenario: Scenario, network: Network) -> VcGroups:
    everywhere, anywhere = vc_range(0, network.fewest_vcs), vc_range(0, network.most_vcs)
    masks, cause = _asked_for(scenario, network)
    if cause is None:
        masks, cause = _apart_from_replies(scenario, network), "separate_vcs"
    distinct = tuple(dict.fromkeys(masks))
    return VcGroups(
        masks=distinct,
        of_class=tuple(map(distinct.index, masks)),
        routing_vcs=min((mask & everywhere).bit_count() for mask in distinct),
        cause=None if distinct == (anywhere,) else cause,
    )


def _asked_for(scenario: Scenario, network: Network) -> tuple[list[int], str | None]:
    """Reserved VCs are the lowest, in the order of their classes."""
    reserved = sum(traffic.reserved_vcs for traffic in scenario.traffic)
    others = not all(traffic.reserved_vcs for traffic in scenario.traffic)
    if reserved + others > network.fewest_vcs:
        raise InputError(
            f"router.vcs = {network.fewest_vcs}, but the classes' reserved_vcs need "
            f"{reserved + others}{', with one for the others' * others}"
        )
    masks, first, cause = [], 0, "reserved_vcs" if reserved else None
    for place, traffic in enumerate(scenario.traffic):
        if traffic.vc_range:
            lowest, highest, cause = *traffic.vc_range, "vc_range"
            if lowest < reserved or highest >= network.fewest_vcs:
                raise InputError(
                    f"traffic[{place}].vc_range = {[lowest, highest]}, but the VCs that it can "
                    f"have are {reserved} to {network.fewest_vcs - 1}"
                )
            masks.append(vc_range(lowest, highest + 1))
        else:
            own, first = vc_range(first, first + traffic.reserved_vcs), first + traffic.reserved_vcs
            masks.append(own or vc_range(reserved, network.most_vcs))
    return masks, cause


def _apart_from_replies(scenario: Scenario, network: Network) -> list[int]:
    apart = [isinstance(each, Reply) and each.separate_vcs for each in scenario.traffic]
    half = (network.fewest_vcs + 1) // 2 if any(apart) else network.most_vcs
    if any(apart) and network.fewest_vcs < 2:
        raise InputError("router.vcs = 1, but replies with separate_vcs need 2")
    return [vc_range(half, network.most_vcs) if each else vc_range(0, half) for each in apart]
