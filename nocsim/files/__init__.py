"""Files: which ones are inputs, and how outputs are written without harm to any other."""

from nocsim.files.inputs import PathLike as PathLike
from nocsim.files.inputs import note_input as note_input
from nocsim.files.outputs import require_outputs as require_outputs
from nocsim.files.outputs import require_writable as require_writable
from nocsim.files.outputs import whole_file as whole_file
from nocsim.files.outputs import write_all as write_all
from nocsim.files.outputs import write_whole as write_whole
