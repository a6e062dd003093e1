"""Judges fixes in Godot, after the editor's import. godot/peeling.gd makes the lit exact frames."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from engines.gltf_file import GltfFile
from engines.real import ENGINES, HERE
from okeditor import CaptureError
from okeditor.core.analysis.survey import survey
from okeditor.core.engines.building import build_frame
from okeditor.core.real.confirming import Confirmation, ConfirmedView
from okeditor.core.real.packages import WebEngine
from okeditor.core.real.references import Moment, Reference, References
from okeditor.core.real.served_model import ServedModel
from okeditor.core.real.stage import file_key
from okeditor.core.web.viewer import view_message

GODOT = ENGINES["godot"]
# The importer rounds positions to 16 bits of a mesh's box. A fix that splits a mesh would so move its edges by a
# hundredth of a pixel, which nobody sees and yet changes whole pixels.
PROJECT_SETTINGS = '[importer_defaults]\nscene={"meshes/force_disable_compression": true}\n'


class GodotJudge:
    """Each method starts Godot once for all its models, and yields a result or a CaptureError for each."""

    sources = (Path(__file__), *(HERE / "godot" / each for each in ("lit.gd", "peeling.gd", "peeling.gdshaderinc")))

    @property
    def title(self):
        if not GODOT.program:
            raise CaptureError("Godot was not found: put Godot 4 on the PATH as godot, or name it in GODOT")
        return f"{GODOT.title} {GODOT.version}"

    def references(self, subjects):
        """Takes each original with its samples."""
        blank = [(document, list(_without_pictures(document, samples))) for document, samples in subjects]
        for (_, views), pictures in zip(blank, _pictures(blank, ("exact", "drawn")), strict=True):
            if pictures is None:
                yield CaptureError(f"{self.title} could not load it, or it has too many layers to peel")
                continue
            views = [
                replace(view, exact=exact, drawn=drawn, unjudged=np.zeros(exact.shape[:2], bool))
                for view, (exact, drawn) in zip(views, pictures, strict=True)
            ]
            is_empty = not any(np.ptp(each.drawn, axis=(0, 1)).any() for each in views)
            yield References(self.title, views, [f"{self.title} drew no pixel of the model"] if is_empty else [])

    def confirmations(self, subjects):
        """Takes each fixed document with the references of its original."""
        drawn = _pictures([(document, references.views) for document, references in subjects], ("drawn",))
        for (_, references), pictures in zip(subjects, drawn, strict=True):
            if pictures is None:
                yield CaptureError(f"{self.title} could not load the fixed model, or apply its settings")
                continue
            views = [ConfirmedView(view, picture) for view, [picture] in zip(references.views, pictures, strict=True)]
            yield Confirmation(references.title, views, references.blockers)


def _without_pictures(document, samples):
    copy = survey(document.scenes).copy
    for each in samples:
        view = replace(each.view, engine=GODOT.name)
        planes = build_frame(copy.queue(each.state), view).camera.planes
        yield Reference(each.name, Moment.of(each.state, document), view, planes, None, None, None)


def _pictures(subjects, kinds):
    """Returns, for each document and each of its references, a picture of each kind. A model that fails has None."""
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as out:
        jobs = [
            job | {"wants_exact": "exact" in kinds}
            for number, subject in enumerate(subjects)
            for job in _jobs(*subject, Path(work, str(number)), Path(out, str(number)))
        ]
        GODOT.run(Path(work), "lit.gd", jobs, PROJECT_SETTINGS)
        return [_read(Path(out, str(number)), len(views), kinds) for number, (_, views) in enumerate(subjects)]


def _jobs(document, references, model_prefix, picture_prefix):
    """Godot gets the files that a web engine without decoders would: one for each scene, variant and clip."""
    served, jobs = ServedModel(document, WebEngine(GODOT.name, {})), {}
    for at, each in enumerate(references):
        state = each.moment.state_in(document)
        if file_key(state) not in jobs:
            loaded, path = served.loaded_as(state), Path(f"{model_prefix}-{at}.glb")
            path.write_bytes(GltfFile.from_glb(loaded.glb).glb())
            statements = [statement._asdict() for statement in loaded.statements]
            jobs[file_key(state)] = {"model": str(path), "statements": statements, "views": []}
        moment = {"time": state.time, "out": f"{picture_prefix}-{at}"}
        jobs[file_key(state)]["views"].append(view_message(each.view, *each.planes) | moment)
    return jobs.values()


def _read(prefix, count, kinds):
    try:
        return [
            [np.array(Image.open(f"{prefix}-{at}-{kind}.png").convert("RGBA")) for kind in kinds] for at in range(count)
        ]
    except FileNotFoundError:
        return None
