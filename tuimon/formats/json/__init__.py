"""JSON lines to rows."""
