"""The plans of a trial, to choose from, and a box to tick for each step of the chosen one."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QListWidget, QListWidgetItem, QTreeWidget, QTreeWidgetItem, QWidget

from okeditor.core.fix.fix import Fix
from okeditor.core.repair.plan import Plan
from okeditor.ui.widgets.basic import column, label, tip

HEADERS = ("Plan", "Error", "Draws", "Triangles", "Nodes", "kB")


class PlanList(QWidget):
    """Emits `changed` when another plan is chosen, or a step is ticked."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plans: list[Plan] = []
        self.table, self.steps = QTreeWidget(), QListWidget()
        self.table.setAccessibleName("Plans")
        self.table.setHeaderLabels(HEADERS)
        self.table.setRootIsDecorated(False)
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for at in range(1, len(HEADERS)):
            self.table.headerItem().setTextAlignment(at, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.steps.setAccessibleName("Steps")
        self.steps.setWordWrap(True)
        self.steps.setSpacing(4)
        self.steps.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.table, label("Steps", "strong"), self.steps, grow=self.steps))
        self.table.currentItemChanged.connect(self._list_steps)
        self.steps.itemChanged.connect(self.changed)

    def show_plans(self, plans: list[Plan], chosen: Plan) -> None:
        """Lists them from the cheapest to the best, under a row for the model as it is."""
        self.plans = sorted(plans, key=lambda each: -each.visible_error.after)
        self.table.blockSignals(True)
        self.table.clear()
        first = QTreeWidgetItem(self.table)
        first.setFlags(Qt.ItemFlag.NoItemFlags)
        self._fill(first, "As it is", f"{chosen.visible_error.before:,}", chosen, 0)
        for plan in self.plans:
            self._fill(QTreeWidgetItem(self.table), plan.title, plan.visible_error.in_words, plan, 1)
        self.table.blockSignals(False)
        self.table.setFixedHeight(
            self.table.header().sizeHint().height() + self.table.sizeHintForRow(0) * (len(plans) + 1) + 6
        )
        if item := self.table.topLevelItem(self.plans.index(chosen) + 1):
            self.table.setCurrentItem(item)

    def show_measured(self, plan: Plan) -> None:
        """Gives the chosen row the figures of the steps that are ticked."""
        title = plan.title if plan is self.chosen else f"{self.chosen.title}, in part"
        self._fill(self.table.currentItem(), title, plan.visible_error.in_words, plan, 1)

    @staticmethod
    def _fill(item: QTreeWidgetItem, title: str, error: str, plan: Plan, after: int) -> None:
        cost = plan.cost[after]
        item.setText(0, title)
        item.setToolTip(0, tip(title))
        for at, text in enumerate([error, *(f"{each:,}" for each in (*cost[:3], round(cost.bytes / 1000)))], 1):
            item.setText(at, text)
            item.setTextAlignment(at, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    @property
    def chosen(self) -> Plan:
        return self.plans[self.table.indexOfTopLevelItem(self.table.currentItem()) - 1]

    @property
    def ticked(self) -> tuple[Fix, ...]:
        boxes = (self.steps.item(at).checkState() for at in range(self.steps.count()))
        return tuple(step for step, box in zip(self.chosen.steps, boxes, strict=True) if box == Qt.CheckState.Checked)

    def _list_steps(self, current: QTreeWidgetItem, previous: QTreeWidgetItem | None) -> None:
        if previous:
            plan = self.plans[self.table.indexOfTopLevelItem(previous) - 1]
            self._fill(previous, plan.title, plan.visible_error.in_words, plan, 1)
        self.steps.blockSignals(True)
        self.steps.clear()
        for step in self.chosen.steps:
            in_blender = f"\nOr once, in Blender: {step.in_blender}." if step.in_blender else ""
            item = QListWidgetItem(f"{step.title}\n{step.note}{in_blender}", self.steps)
            item.setCheckState(Qt.CheckState.Checked)
        self.steps.blockSignals(False)
        self.changed.emit()
