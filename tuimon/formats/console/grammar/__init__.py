"""What one line says, with no knowledge of the lines round it. Start at `statements.read_line`.

It takes off the logger's stamp and rank (`prefixes`), then the bar, epoch and step (`counters`), and reads
the names and values that are left (`pairs`). What is taken off is blanked, so the rest keeps its place. A
value is given as the place of its digits (`amounts`), by which other lines of the same skeleton are read.
"""
