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


def byte_size(count: int) -> str:
    """Formats a size in decimal units, such as "840 B", "12 kB" or "3.4 MB"."""
    value, units = float(count), ["B", "kB", "MB", "GB"]
    while value >= 999.5 and len(units) > 1:
        value, units = value / 1000, units[1:]
    return f"{value:.1f} {units[0]}" if value < 9.95 and units[0] != "B" else f"{value:,.0f} {units[0]}"
