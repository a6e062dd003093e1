"""The probe: JavaScript modules that are joined into one script, and run in a page before its own code."""
