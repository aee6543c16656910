"""`python -m spark_mining`."""

import sys

from spark_mining.cli import main

if __name__ == "__main__":
    sys.exit(main())
