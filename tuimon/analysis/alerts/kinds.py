"""Apart from the rules, so that the command line can name them without loading numpy."""

# Most serious first.
KINDS = ("nonfinite", "stalled", "diverging", "overfit", "straggler", "slowdown", "spike", "input-bound")
