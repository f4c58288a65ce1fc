"""The live screen: a Textual app. To add a page, write it in pages/ and name it in registry.py."""
