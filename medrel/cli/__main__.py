"""`python -m medrel.cli`."""

import sys

from medrel.cli import main

sys.exit(main())
