"""The panels of the scene window. A new one needs only a row here."""

from okeditor.ui.assets.panel import AssetsPanel
from okeditor.ui.comparing.panel import ChangesPanel
from okeditor.ui.inspector.panel import Inspector
from okeditor.ui.panels.console import Console
from okeditor.ui.panels.draws import DrawsPanel
from okeditor.ui.panels.findings import FindingsPanel
from okeditor.ui.panels.history import HistoryPanel
from okeditor.ui.panels.motion import MotionPanel
from okeditor.ui.panels.pixel import PixelPanel
from okeditor.ui.panels.registry import BOTTOM, LEFT, RIGHT, Panel
from okeditor.ui.panels.stats import StatsPanel
from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.previews.contact_sheet import ContactSheet
from okeditor.ui.workspace import Workspace

# The panels of one area become tabs in this order.
PANELS: list[Panel[Workspace]] = [
    Panel("scene", "Scene", TreePanel, LEFT, "F5"),
    Panel("history", "History", HistoryPanel, LEFT, "F10"),
    Panel("inspector", "Inspector", Inspector, RIGHT, "F6"),
    Panel("findings", "Findings", FindingsPanel, BOTTOM, "F7"),
    Panel("draws", "Draws", DrawsPanel, BOTTOM, "F8"),
    Panel("pixel", "Pixel", PixelPanel, BOTTOM, "F9"),
    Panel("assets", "Assets", AssetsPanel, BOTTOM, "Shift+F5"),
    Panel("sheet", "Contact sheet", ContactSheet, BOTTOM, "Shift+F6"),
    Panel("changes", "Changes", ChangesPanel, BOTTOM, "Shift+F7"),
    Panel("motion", "Motion", MotionPanel, BOTTOM, "Shift+F12"),
    Panel("stats", "Stats", StatsPanel, BOTTOM, "F12"),
    Panel("console", "Console", Console, BOTTOM, "F11"),
]
