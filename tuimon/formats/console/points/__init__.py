"""Which lines come from one print statement, and which of those are points.

`blocks` turns tables and boxes into plain rows. `families` joins the shapes of one statement into a family,
and says why a family is junk. `passes` thins out what is printed during a pass through the data: a bar to
one draw a step, and an evaluation's batches to their result.
"""
