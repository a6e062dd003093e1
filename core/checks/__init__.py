"""The built-in checks. Each holds its id, detection, wording and fixes together."""
