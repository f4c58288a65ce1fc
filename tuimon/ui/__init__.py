"""The live screen. Pages turn a snapshot into lines of text, and a Textual app shows them."""
