"""The same as `compozoo train`."""

import sys

from compozoo.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
