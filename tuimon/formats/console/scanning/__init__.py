"""From bytes to a table of numbers for each shape of line.

`scanner` asks the grammar about the first line of each skeleton, and keeps the answer as a layout. `digits`
then reads all lines of that layout at once with NumPy. `pattern` stands in for both under `--pattern`.
"""
