"""The recorder, which every call of the writer goes through, and what drives and reads it."""
