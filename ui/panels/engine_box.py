"""The toolbar's Engine box. It says where the engine came from, and which profiles were run or only read."""

from typing import Any, cast

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem

from okeditor.core.engines.evidence import evidence_sentence, title_with_evidence
from okeditor.core.engines.registry import all_engines, engine_named
from okeditor.ui.widgets.basic import tip
from okeditor.ui.workspace import Workspace


class _WithEvidence(QStyledItemDelegate):
    """The open list has room for more words than the closed box."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> None:
        super().initStyleOption(option, index)
        engine = engine_named(index.data(Qt.ItemDataRole.UserRole))
        cast(Any, option).text = title_with_evidence(engine)  # Not every version of the stubs has the field.

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(0, 8)


class EngineBox(QComboBox):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._choice = workspace.engine_choice
        self.setAccessibleName("Engine")
        for at, (name, engine) in enumerate(all_engines().items()):
            self.addItem(engine.title, name)
            self.setItemData(at, tip(evidence_sentence(engine)), Qt.ItemDataRole.ToolTipRole)
        self.setItemDelegate(_WithEvidence(self))
        self.setMaxVisibleItems(self.count())
        self.activated.connect(lambda at: workspace.context.camera.set_engine(self.itemData(at)))
        self._choice.changed.connect(self._show)
        self._show()

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        super().showPopup()

    def _show(self) -> None:
        self.setCurrentIndex(self.findData(self._choice.defaults.engine))
        meaning = "The engine whose rules decide which surface is seen. The lighting is the same for all."
        self.setToolTip(tip(meaning, *self._choice.about_engine()))
