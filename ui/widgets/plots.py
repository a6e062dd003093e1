"""Plots in the theme's colours. pyqtgraph takes a third of a second to import, so that waits until one is wanted."""

from typing import Any

from PySide6.QtWidgets import QSizePolicy

from okeditor.ui.theme import theme


def graphs() -> Any:
    import pyqtgraph

    return pyqtgraph


def new_plot(name: str) -> Any:
    plot = graphs().PlotWidget(enableMenu=False)
    plot.setAccessibleName(name)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.setMinimumSize(150, 70)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    plot.getAxis("left").setStyle(maxTextLevel=0, hideOverlappingLabels=False)
    follow_theme(plot)
    return plot


def follow_theme(plot: Any) -> None:
    plot.setBackground(theme().base)
    for side in ("left", "bottom"):
        plot.getAxis(side).setPen(theme().handle)
        plot.getAxis(side).setTextPen(theme().muted)
