"""The same as `compozoo eval`."""

import sys

from compozoo.cli import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
