"""Commands. Each takes ids, is one undo step, and changes nothing when it refuses."""
