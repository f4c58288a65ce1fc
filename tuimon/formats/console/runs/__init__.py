"""From families of lines to runs. Start at `reading.read_curves`.

The leader is the family that follows training most closely, most often that of the training loss. `steps`
gives each of its lines a step, `stages` cuts them into runs and finds the totals, and `clocks` times them.
The other families, such as validation, are `followers`: they take their steps from the leader's lines round
them. `batches` names the curves and packs them for the store.
"""
