"""RapidChiplet designs.

`design` finds and reads the files, `network` turns the geometry into links with the help of
`formula`, `routing` and `traffic` map their parts, and `scenario` adds the BookSim settings.
"""

from nocsim.io.rapidchiplet.design import looks_like_design as looks_like_design
from nocsim.io.rapidchiplet.scenario import read_design as read_design
