"""Published links. docs/presets.md gives their sources, and says what is our interpretation."""

# One UCIe 1.0 module at 32 GT/s with 68-byte flits, at the upper ends of its targets for 0.7 V.
_UCIE = {"latency_ns": 2.0, "framing_overhead": 4 / 68, "bit_error_rate": 1e-15}

LINK_PRESETS: dict[str, dict[str, float]] = {
    "ucie_standard": _UCIE | {"gbytes_per_s": 16 * 32 / 8, "pj_per_bit": 1.25},
    "ucie_advanced": _UCIE | {"gbytes_per_s": 64 * 32 / 8, "pj_per_bit": 0.6},
}
