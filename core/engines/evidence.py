"""Says how far an engine's profile can be trusted: whether the real engine was run, or only read about."""

from okeditor.core.engines.engine import Engine


def evidence_label(engine: Engine) -> str:
    return "run" if engine.evidence == "run" else "only read"


def title_with_evidence(engine: Engine) -> str:
    """Of a version such as "6 (URP)" it has only the number."""
    return " ".join([engine.title, *engine.version.split()[:1], f"({evidence_label(engine)})"])


def evidence_sentence(engine: Engine) -> str:
    real = f"{engine.title} {engine.version}".strip()
    if engine.evidence == "run":
        return f"This profile was checked against pictures from the real {real}."
    return f"This profile was only read from what is published about {real}. The real engine was not run."
