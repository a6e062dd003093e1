"""What a running page and a running game have in common, and the thread that follows either."""
