"""`python -m f2gpu`."""

import sys

from f2gpu.driver.cli import main

sys.exit(main())
