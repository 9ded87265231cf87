"""Published links. docs/presets.md gives their sources, and says what is our interpretation."""

from typing import Any

# One UCIe 1.0 module at 32 GT/s with 68-byte flits, at the upper ends of its targets for 0.7 V.
_UCIE = {"latency_ns": 2.0, "framing_overhead": 4 / 68, "bit_error_rate": 1e-15}

_TWINAX_NS = 3 * 4.6
_PHY_NS = 50
"""The PHY latency of every cable: half of Scale-Up Ethernet's budget for a path's two links."""
_CABLE = {"latency_ns": _PHY_NS + _TWINAX_NS, "bit_error_rate": 1e-15}


def _overhead(payload_bytes: int, other_bytes: int) -> dict[str, float]:
    return {"framing_overhead": other_bytes / (payload_bytes + other_bytes)}


LINK_PRESETS: dict[str, dict[str, Any]] = {
    "ucie_standard": _UCIE | {"gbytes_per_s": 16 * 32 / 8, "pj_per_bit": 1.25},
    "ucie_advanced": _UCIE | {"gbytes_per_s": 64 * 32 / 8, "pj_per_bit": 0.6},
    # Forwarding header, reliability header, CRC, frame check, and preamble with gap.
    "scale_up_ethernet": _CABLE | {"gbytes_per_s": 100} | _overhead(4096, 12 + 8 + 4 + 4 + 20),
    "ualink": _CABLE | {"gbytes_per_s": 4 * 25} | _overhead(628, 680 - 628),
    "nvlink": _CABLE | {"gbytes_per_s": 50},
    "pcie5_x16": _CABLE | {"gbytes_per_s": 16 * 4 * 128 / 130} | _overhead(256, 24),
    "ethernet_100g": {
        "latency_ns": 1000,
        "gbytes_per_s": 12.5,
        "pfc": {"response_ns": 394 * 64 / 12.5},
    },
}
