"""`python -m nocsim`"""

from nocsim.ui.cli import main

main()
