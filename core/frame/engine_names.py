"""The names of the engines, apart from their code so that listing them needs no numpy."""

ENGINE_NAMES = ("okinawa", "ironseed", "threejs", "babylon", "godot", "unity")
OKINAWA = ENGINE_NAMES[0]
