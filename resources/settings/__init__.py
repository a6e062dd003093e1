"""Templates of the code that applies engine settings to a loaded model. See core/scene/settings_module.py."""
