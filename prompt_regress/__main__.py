import sys

from prompt_regress.cli import main

sys.exit(main())
