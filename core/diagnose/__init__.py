"""Why a frame is as it is."""
