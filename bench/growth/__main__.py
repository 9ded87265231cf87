"""What ten times the input costs: `python -m bench.growth [PART...]`."""

import argparse
import warnings

import nocsim as ns
from bench.growth import chakra, graphs, ns3, routing, runs, tables, traces

PARTS = {
    each.__name__.rpartition(".")[2]: each.measure
    for each in (tables, traces, graphs, chakra, ns3, routing, runs)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="default: all")
warnings.simplefilter("ignore", ns.NocsimWarning)
print("| Input | n | At n | At 10 n | Ratio |\n|---|---|---|---|---|")
for part in parser.parse_args().parts or PARTS:
    PARTS[part]()
