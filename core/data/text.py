"""Text formatting that the window and the command line share."""


def printable(text: str) -> str:
    """Escapes the characters that could control a terminal or break a line, as a name from a file may have."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def pass_title(name: str) -> str:
    """Names a pass in a sentence, such as "opaque pass" or "depth pre-pass"."""
    return name if name.endswith("pass") else f"{name} pass"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Formats a count with its noun, such as "1 object" or "1,200 objects"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
