from support.native import built  # noqa: F401
