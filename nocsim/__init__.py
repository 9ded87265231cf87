"""nocsim: a cycle-level network-on-chip simulator."""

from nocsim.errors import InputError, NocsimWarning
from nocsim.link import Link
from nocsim.router import Router
from nocsim.routing import *
from nocsim.scenario import Run, Scenario
from nocsim.topology import *
from nocsim.version import __version__
from nocsim.workload import *
