from support.web import browser, pages  # noqa: F401
