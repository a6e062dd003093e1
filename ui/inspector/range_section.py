"""The inspector's section on an item's ranges: their materials, and the state that each is drawn with."""

import numpy as np

from okeditor.core.analysis.explain import describe_blend, describe_culling, describe_depth, describe_image
from okeditor.core.data.arrays import Array
from okeditor.core.data.material import BLENDED, PASSES
from okeditor.core.data.mesh import TOPOLOGY_NAMES
from okeditor.core.data.text import counted, printable
from okeditor.core.engines.building import list_unsorted
from okeditor.core.traversal.scene_queue import SceneQueue
from okeditor.ui.inspector.fields import Choice
from okeditor.ui.inspector.material.section import MaterialSection
from okeditor.ui.widgets.basic import label
from okeditor.ui.workspace import Workspace

TRANSMISSION = (
    "Transmission is approximated by alpha blending, so it is sorted and judged like any blended range. Clear, smooth, "
    "pale glass covers least. Its colour and volume tint what is behind it; nothing is refracted or blurred."
)
FACT_TIPS = {
    "pass": "Opaque ranges draw first, then blended ones, then overlays.",
    "blend": "How its colour is mixed with what is already in the pixel.",
    "depth": "Whether nearer surfaces hide it, and whether it hides further ones that are drawn later.",
    "culling": "Which side of its faces is left out.",
    "geometry": "",
}


class RangeSection(MaterialSection):
    def __init__(self, workspace: Workspace) -> None:
        chooser = Choice("Range", lambda index: self._show_range())
        super().__init__(workspace, chooser)
        self.chooser, self._node = chooser, -1
        self._queue: SceneQueue = self._context.queue
        self.is_editable = False  # Whether a range is shown, and is the node's own.
        self.form.addRow(label("Range", "heading", tooltip="A set of faces that share one material: a glTF primitive."))
        self.facts = {name: label(wrap=True) for name in FACT_TIPS}
        for name, value in self.facts.items():
            self.add_row(name.capitalize(), value, FACT_TIPS[name])
        self.maps = label(role="hint", wrap=True)
        self.form.addRow(self.maps)

    def primitives(self) -> Array:
        """Returns the primitive instances to edit: the chosen range of one object, or every range of several."""
        snapshot, selection = self._context.queue.snapshot, self._context.selection.nodes
        if len(selection) > 1:
            return snapshot.primitives_of(selection)
        return np.array([snapshot.first_primitive[self._node] + self.chooser.currentData()])

    def show_node(self, node: int) -> bool:
        """Lists the node's ranges. One that this frame leaves out is shown with the state that it would have."""
        self._queue = queue = self._context.queue.as_if_drawn(node)
        numbers = np.unique(queue.range).tolist()
        kept = max(self.chooser.currentIndex(), 0) if node == self._node else 0
        self._node, self.is_editable = node, False
        self.chooser.clear()
        for number in numbers:
            at = int(np.argmax(queue.range == number))
            name = printable(queue.material(at).name) or "unnamed"
            self.chooser.addItem(f"{number}: {name} ({PASSES[queue.render_pass[at]]})", number)
        self.chooser.setCurrentIndex(min(kept, len(numbers) - 1))
        self.form.setRowVisible(self.chooser, len(numbers) > 1 and len(self._context.selection.nodes) == 1)
        if numbers:
            self._show_range()
        return bool(numbers)

    def _show_range(self) -> None:
        queue = self._queue
        rows = np.flatnonzero(queue.range == self.chooser.currentData()).tolist()
        mesh, material = queue.mesh(rows[0]), queue.material(rows[0])
        frame = list_unsorted(queue, self._context.camera.view.engine)
        draws = frame.only(np.isin(frame.rows, rows))
        states = [draws.states[at] for at in draws.state_index.tolist()]
        # An engine may draw a range several times, each in its own way.
        described = {
            "pass": [draws.passes[at].name for at in draws.pass_index.tolist()],
            "blend": [describe_blend(each.blend) for each in states],
            "depth": [describe_depth(each) for each in states],
            "culling": [
                describe_culling(each.cull, queue.transforms.mirrored[queue.transform[rows[0]]]) for each in states
            ],
        }
        facts = {name: ", then ".join(dict.fromkeys(texts)) for name, texts in described.items()} | {
            "geometry": f"{counted(len(mesh.indices) // mesh.topology, TOPOLOGY_NAMES[mesh.topology])}, "
            + counted(len(mesh.positions), "vertex", "vertices"),
        }
        for name, text in facts.items():
            self.facts[name].setText(text)
        # Primitive instances past `lasting` were made by a draw_self() hook for this frame, and cannot be edited.
        self.is_editable = bool(queue.primitive[rows[0]] < queue.primitives.lasting)
        fixed_depth_write = None if BLENDED in queue.render_pass[rows] else any(each.depth_write for each in states)
        self.show_materials(None if self.is_editable else material, fixed_depth_write)
        lines = [describe_image(each.image) for each in material.maps if each and each.image.problem]
        if material.transmission > 0:
            lines.append(TRANSMISSION)
        self.maps.setText("\n".join(lines))
        self.form.setRowVisible(self.maps, bool(lines))
