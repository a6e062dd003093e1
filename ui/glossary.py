"""What the window's words mean, for tooltips and the command palette. Each key is the text that the user sees."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QWidget

from okeditor.ui.widgets.basic import tip

COMMANDS = {
    "Reload": "Reads the file again, or runs the script again. The camera, the selection and the clip stay.",
    "Import under the selection…": "Copies one or more models into this scene, each as one object.",
    "Export the selection…": "Writes only the selected subtrees to a new glTF or OBJ file.",
    "Export compacted…": "Writes a new file without what no scene uses. Save keeps all of it.",
    "Save a screenshot…": "Writes the viewport, with its marks, to an image.",
    "Copy this view as a command": "A line for the terminal that renders this very frame to an image.",
    "Copy a command that opens this view": "A line for the terminal that opens this window at this camera.",
    "Copy the path": "Such as /house/door, which --node and scene.find() accept.",
    "Paste": "Beside the selected object, in the place in the world where it was copied.",
    "Paste inside": "As a child of the selected object.",
    "Promote to root": "Takes the objects out of their parents. Only roots are sorted by distance.",
    "Put under the last selected": "Reparents the others, keeping their places in the world.",
    "Draw earlier": "Moves it up among its siblings. Under one root, the tree's order is the draw order.",
    "Draw later": "Moves it down among its siblings. Under one root, the tree's order is the draw order.",
    "Origin to the centre of the bounds": "Roots are sorted by their origins. Nothing that is drawn moves.",
    "Set origin…": "Moves the point that a root is sorted by. Nothing that is drawn moves.",
    "Local axes": "Handles follow the object's own axes, not the world's.",
    "Snap": "Handles move in steps. Ctrl does the opposite during a drag.",
    "Frame the selection": "Moves the camera until the selection fills the view.",
    "Orthographic": "No perspective: sizes do not change with distance.",
    "Hide or show the selection": "For this window only. Hiding is never saved.",
    "Isolate the selection": "Hides everything else.",
    "Smooth edges at rest": "Antialiases the still picture. Wrong pixels are always counted without it.",
    "Play or pause": "Runs animations, speeds, spins, emitters and step hooks. It never changes the document.",
    "One step": "One step of the logic, which runs 30 times a second.",
    "One frame": "One sixtieth of a second. A frame lies between two steps, and can have a stale order.",
    "Reset": "Takes back all that playing has done.",
    "Follow the selection": "The camera moves along with the selected object.",
    "Record faults over time": "Plays the scene with the engine's sort interval, and plots each frame's wrong pixels.",
    "Compute visibility": "Fills each area's list of the areas that it sees, from a sample of views.",
    "Terrain": "Hills, from a seed.",
    "Sky": "It surrounds the camera, behind everything.",
    "Billboard": "A card that turns to the camera. It starts as a glow.",
    "Emitter": "Seeded particles, such as smoke, in the blended pass.",
    "Fog": "A box of haze, in the blended pass.",
    "Trigger": "A box that notices what enters and leaves it.",
    "Sound": "A marker with a range. The editor plays no audio.",
    "Area": "A group with a box. From inside it, only the areas that it sees are drawn.",
    "Shaded": "The frame as the engine draws it, faults included.",
    "Exact": "The frame with the see-through layers of every pixel in the right order.",
    "Errors": "The wrong pixels: those where the frame differs from the exact frame.",
    "Overdraw": "How many fragments pass the depth test at each pixel.",
    "Passes": "A colour for each pass: opaque, blended and overlay.",
    "Order": "A gradient from the first draw to the last.",
    "Depth": "The distance along the view axis, in scene units.",
    "Wireframe": "The edges of the triangles.",
    "Compare with the exact frame": "A wipe between the frame as drawn and the frame with every layer in order.",
    "Next finding": "A finding is a pair of draws whose order makes wrong pixels.",
    "Previous finding": "A finding is a pair of draws whose order makes wrong pixels.",
    "Find the worst view": "Sweeps views around the scene, and goes to the one with the most wrong pixels.",
    "Try the finding's first fix…": "Shows what the fix would do, before anything is changed.",
    "Fix all…": "Searches for the safe fixes that lower the wrong pixels, and shows them before anything is changed.",
    "Compare engines…": "This view in each engine's draw order, side by side.",
    "Previous draw": "A draw is one range of faces, with one material, in one pass.",
    "Next draw": "A draw is one range of faces, with one material, in one pass.",
    "Play the draws": "Builds up this one frame, draw by draw.",
    "Freeze": "Keeps this frame's culling and order while the camera moves, to see them from outside.",
    "Find a command…": "The command palette: type a part of any command's name.",
}

# Labels and column headings.
TERMS = {
    "Scene": "A file can hold several scenes, of which one is drawn.",
    "Engine": "Whose rules order the draws. The shading is the same for all.",
    "Cause": "Why the order is wrong. Advice holds from any view.",
    "Pixels": "How many wrong pixels of this view it makes. A pixel can count for several findings.",
    "Draw": "Its place in the frame's order, counted from 0.",
    "Sort distance": "From the eye to the point that the engine sorts it by.",
    "Pixels written": "Its fragments that passed the depth test. Later draws may cover them.",
    "State": "The blending, depth and culling state that it is drawn with.",
    "Depth": "Nearer surfaces hide further ones by depth: the distance along the view axis.",
    "Source": "The fragment's own colour, before blending.",
    "Alpha": "1 hides what is behind it, and 0 cannot be seen.",
    "After": "The pixel's colour once this fragment was blended in.",
    "Came": "The place in which it was blended into this pixel.",
    "Should": "Its place if this pixel's layers were sorted from far to near.",
    "Result": "Whether it was drawn, or what rejected it.",
    "Range": "Faces that share one material: a glTF primitive.",
    "Pass": "Opaque ranges draw first, then blended ones, then overlays.",
    "Blend": "How its colour is mixed with what is already in the pixel.",
    "Culling": "Which side of its faces is left out.",
    "Mode": "Opaque ignores alpha. Mask cuts holes and needs no sorting. Blend is see-through. Additive glows.",
    "Cut-off": "A masked surface has holes where its alpha is below this.",
    "Extras": "Your own data, saved with the object as JSON.",
    "Acts as": "What the engine does with it. Other viewers show its plain mesh.",
    "Speed": "Units a second, in its parent's space, while the scene plays.",
    "Spin °": "Degrees of pitch, yaw and roll a second, while the scene plays.",
    "Sees": "The other areas that are drawn while the viewer is inside this one.",
    "Near": "Nothing nearer than this is drawn.",
    "Far": "Nothing further than this is drawn.",
}


def explain_labels(panel: QWidget) -> None:
    each: QLabel
    for each in panel.findChildren(QLabel):
        if meaning := TERMS.get(each.text().strip()):
            each.setToolTip(tip(meaning))


def explain_choices(box: QComboBox) -> None:
    for at in range(box.count()):
        if meaning := COMMANDS.get(box.itemText(at)):
            box.setItemData(at, tip(meaning), Qt.ItemDataRole.ToolTipRole)
