"""Finds the models among the files of a .zip."""

from collections.abc import Collection, Iterable
from pathlib import Path

from okeditor.core.errors import LoadError, SeveralModels
from okeditor.core.formats.path_resolution import USD_LAYERS, FileRole

# A download often has one model in several formats. Earlier ones lose less on the way in.
_BEST_FIRST = (".vrm", ".glb", ".gltf", ".usdz", *USD_LAYERS, ".fbx", ".obj", ".ply", ".stl")
LISTED = 8


def distinct_models(files: Iterable[Path]) -> list[Path]:
    """Returns the models among the files. Of those that differ only in format, it keeps the best."""
    by_stem: dict[str, list[Path]] = {}
    for file in files:
        if file.suffix.lower() in _BEST_FIRST:
            by_stem.setdefault(file.stem.casefold(), []).append(file)
    models = []
    for alike in by_stem.values():
        suffixes = [each.suffix.lower() for each in alike]
        # With a/scene.gltf and b/scene.gltf, the name does not tell what b/scene.fbx is a copy of.
        is_one_model = len(set(suffixes)) == len(suffixes)
        models += [min(alike, key=_rank)] if is_one_model else alike
    return sorted(models)


def _rank(model: Path) -> tuple[int, int, int]:
    """USD layers of one name are rarely copies. The one nearest the top is likely to include the others."""
    suffix = model.suffix.lower()
    format_rank = _BEST_FIRST.index(USD_LAYERS[0] if suffix in USD_LAYERS else suffix)
    return format_rank, len(model.parts), _BEST_FIRST.index(suffix)


def is_other_format(file: Path, model: Path) -> bool:
    return file != model and file.suffix.lower() in _BEST_FIRST and file.stem.casefold() == model.stem.casefold()


def main_model(archive: Path, files: Collection[Path]) -> Path:
    """Returns the one model of an archive, or else a USD file above all the others, which may be its layers."""
    models = distinct_models(files)
    if not models:
        kinds = sorted({each.suffix.lower() for each in files} - {""})[:LISTED]
        held = f", only {', '.join(kinds)} files" if kinds else ""
        raise LoadError(f"there is no model in it of a kind that okeditor reads{held}")
    first, *others = sorted(models, key=lambda each: len(each.parts))
    is_usd = all(each.suffix.lower() in FileRole.LAYER.value for each in models)
    if others and not (is_usd and first.suffix.lower() in USD_LAYERS and len(first.parts) < len(others[0].parts)):
        raise several_models(archive, models)
    return first


def several_models(archive: Path, models: list[Path]) -> SeveralModels:
    names = [each.relative_to(archive).as_posix() for each in models]
    listed = ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if names[LISTED:] else "")
    example = f"{archive.name}/{names[0]}"
    return SeveralModels(f"it holds {len(names):,} models, so name one, as in '{example}': {listed}", names)
