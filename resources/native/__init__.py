"""The C++ that runs inside other programs: the probe, and the start of an exported level."""
