"""Writes scenes and edits as C++ for Okinawa."""
