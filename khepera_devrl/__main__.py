import sys

from khepera_devrl.cli import main

sys.exit(main())
