"""The docks and bars round the viewport."""
