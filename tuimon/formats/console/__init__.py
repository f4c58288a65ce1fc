"""Reads what a training script prints. It knows no tool by name, but finds the kinds of line that recur.

The text passes through four folders, and `parser` drives them:

1. `scanning` sorts lines by their skeleton, the text with its digits left out, and reads their numbers.
2. `grammar` says what those numbers mean. It is asked once for each skeleton.
3. `points` gathers the lines of one print statement into a family, and drops junk and redrawn bars.
4. `runs` gives the points their steps, splits and times, and parts a file into its runs.

They hand on `shapes.Lines`, a table with a row for each line and a column for each number. `vocabulary` has
the words for losses, scores and splits; a "measure" is a loss or a score. `endings` reads the last lines.
"""
