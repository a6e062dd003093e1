"""The docks and bars around the viewport. `registry` lists the docks."""
