"""How much a parser takes. All are well above real use; past one, the line or record is skipped and counted."""

MAX_LINE_BYTES = 8 * 1024 * 1024
MAX_RECORD_BYTES = 64 * 1024 * 1024
MAX_NESTING = 32
MAX_LIST_LENGTH = 32  # a longer list of numbers is data, not a handful of metrics
MAX_STEP = 2.0**53  # float64 counts exactly up to here
MAX_TIME = 1e11  # seconds; every date up to here can be printed
