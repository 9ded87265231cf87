"""BookSim 2 configs.

`syntax` reads the statements, `keys` says what becomes of each key, and `config` joins the two.
`forks` names the keys that are left. `network`, `router`, `routing`, `traffic`, `injection`,
`requests` and `scenario` each map their part to the models.
"""

from nocsim.io.booksim.scenario import read_booksim as read_booksim
