"""The domain types that the viewer's layers pass to each other. It imports none of those layers."""
