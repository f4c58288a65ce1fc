"""The bounds that docs/remote.md states."""

MIB = 1024 * 1024

MAX_DEPTH = 12
MAX_FOLDERS = 20_000
MAX_FILES = 20_000
MAX_ENTRIES = 20_000  # listed in one folder, or matched by one glob

# More files of one suffix than this in a folder are a dataset, unless they are named like logs.
CROWD = 100
NAMED_CROWD = 2_000
SIMILAR_NAMES = 200  # files of one name, with no log among them or near them

MAX_WHOLE_BYTES = 64 * MIB
MAX_FETCH_BYTES = 64 * MIB
PREVIEW_ABOVE_BYTES = 2 * MIB

NUL_WAIT_SECONDS = 3.0
