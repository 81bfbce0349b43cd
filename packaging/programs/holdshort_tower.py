import sys

from holdshort_gui.main import main

sys.exit(main())
