"""How much a parser takes. Each is well above real use; past it, the item is skipped and counted."""

MAX_LINE_BYTES = 8 * 1024 * 1024
MAX_RECORD_BYTES = 64 * 1024 * 1024
MAX_CONFIG_BYTES = 4 * 1024 * 1024
MAX_NESTING = 32
HEAD_LINES = 100  # by which a log's keys are judged
MAX_LIST_LENGTH = 32  # a longer list of numbers is data, not a handful of metrics
MAX_STEP = 2.0**53  # float64 counts exactly up to here
MAX_TIME = 1e11  # seconds; every date up to here can be printed
EARLIEST_DATE = 1e9  # 2001; a smaller number is no Unix time
