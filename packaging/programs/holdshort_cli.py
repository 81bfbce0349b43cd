import sys

from holdshort.cli.main import main

sys.exit(main())
