"""Noxim's YAML configuration."""

from nocsim.io.noxim_config.scenario import looks_like_noxim_config as looks_like_noxim_config
from nocsim.io.noxim_config.scenario import read_noxim_config as read_noxim_config
