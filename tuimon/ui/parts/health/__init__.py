"""How a run is: its header, the card of one that is not well, and its notices."""
