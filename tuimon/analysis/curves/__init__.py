"""Series reduced to what a chart or a sparkline can draw."""
