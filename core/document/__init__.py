"""An open file or script, with its history, saving and recovery."""
