"""The Pixel panel of a capture."""

from okeditor.ui.capture.workspace import CaptureWorkspace
from okeditor.ui.panels.pixel import HistoryModel, PixelTable
from okeditor.ui.widgets.basic import on_screen


class _CapturedHistoryModel(HistoryModel):
    HEADER_TIPS = tuple(
        "Its value in the depth buffer, from 0 to 1." if header == "Depth" else text
        for header, text in zip(HistoryModel.HEADERS, HistoryModel.HEADER_TIPS, strict=True)
    )


class CapturedPixelPanel(PixelTable):
    def __init__(self, workspace: CaptureWorkspace) -> None:
        super().__init__(_CapturedHistoryModel())
        self._context, self._picture, self._viewport = workspace.context, workspace.picture, workspace.viewport
        self._picture.pixel_changed.connect(self._show)
        workspace.panels_rearranged.connect(self._mark)
        self._show()

    def inspect(self, x: int, y: int) -> None:
        self._picture.inspect(x, y)

    def select(self, nodes: list[int]) -> None:
        self._context.select_captured(nodes)

    def _show(self) -> None:
        picture, report = self._picture, self._context.report
        self.show_history(picture.history)
        if picture.pixel:
            self.show_place(*picture.pixel)
        if picture.pixel and picture.history is None:
            self.view.empty_text = ""
        elif picture.pixel and report and picture.is_whole and report.self_check.unjudged[picture.pixel[::-1]]:
            self.verdict.setText("  Not judged: these fragments do not explain the real pixel.")

    def _mark(self) -> None:
        self._viewport.marks_pixel = on_screen(self)
        self._viewport.update()
