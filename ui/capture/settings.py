"""The inspector's form for the settings of an app's object or material. An edit goes to the running program."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit, QSizePolicy, QWidget

from okeditor.core.capture.changes import value_code
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Thing
from okeditor.core.engines.app_terms import AppTerms, Value
from okeditor.core.errors import EditError
from okeditor.ui.inspector.fields import Choice, Section
from okeditor.ui.widgets.basic import label, row, set_items
from okeditor.ui.widgets.numbers import parse_number

# It takes the ids of the object and of any material, the setting's name, and its value.
Apply = Callable[[int, int | None, str, Value], None]

_MEANINGS = {
    "position": "As setPosition takes it: in the parent's space.",
    "rotation": "Pitch, yaw and roll, in radians.",
    "shouldDraw()": "If it answers false, nothing in this subtree is drawn.",
    "isBlended()": "Whether it is drawn in the blended pass.",
    "ranges": "The blend mode of each range. blendMode holds for those without a material of their own.",
}


class _Triple(QWidget):
    """Three numbers side by side, such as a position."""

    def __init__(self) -> None:
        super().__init__()
        self.parts = [QLineEdit() for _ in range(3)]
        for each in self.parts:
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(row(*self.parts))


def _kind(terms: AppTerms, name: str, value: Value) -> type:
    if isinstance(value, tuple):
        return _Triple
    return Choice if name in terms.constants else QCheckBox if isinstance(value, bool) else QLineEdit


def _short(terms: AppTerms, name: str, value: Value) -> str:
    """Leaves the namespace off a constant, as in FrontSide."""
    code = value_code(terms, name, value)
    return code.rpartition(".")[2] if value in terms.constants.get(name, ()) else code


class SettingsForm(Section):
    """The program says which settings there are, so the fields are made anew whenever those differ.

    Values that cannot be changed are plain text, which is easier to read than a greyed-out field.
    """

    def __init__(self, apply: Apply, refuse: Callable[[str], None]) -> None:
        super().__init__("")
        self._apply, self._refuse = apply, refuse
        self._owner: tuple[int, int | None] = -1, None
        self._kinds: dict[str, type] = {}
        self._values: dict[str, Value] = {}
        self._choices: dict[str, list[Value]] = {}
        self.fields: dict[str, QWidget] = {}

    def show_thing(
        self, tree: Hierarchy, object_id: int, thing: Thing, is_editable: bool, facts: dict[str, str]
    ) -> None:
        """`facts` are further rows, which are only read."""
        assert tree.engine and tree.terms
        terms, owner = tree.terms, (object_id, None if thing.id == object_id else thing.id)
        kinds = {name: _kind(terms, name, value) if is_editable else QLabel for name, value in thing.settings.items()}
        if (kinds := dict.fromkeys(facts, QLabel) | kinds) != self._kinds:
            self._make_fields(kinds, _MEANINGS | {each.name: each.meaning for each in tree.engine.settings})
        is_other, self._owner = owner != self._owner, owner
        self._values = dict(thing.settings)
        for name, field in self.fields.items():
            if name in facts and isinstance(field, QLabel):
                field.setText(facts[name])
            else:
                self._show_value(terms, name, thing.settings[name], is_other)

    def _make_fields(self, kinds: dict[str, type], meanings: dict[str, str]) -> None:
        for field in self.fields.values():
            for each in (field, *field.findChildren(QLineEdit)):
                each.blockSignals(True)  # A field that loses the focus as it goes would commit its text.
            self.form.removeRow(field)
        self._kinds, self.fields = kinds, {}
        for name, kind in kinds.items():
            if kind is QLabel:
                field = label(wrap=True)
            elif kind is Choice:
                field = Choice(name, partial(self._choose, name))
            elif kind is QCheckBox:
                field = box = QCheckBox()
                box.clicked.connect(lambda checked=False, name=name: self._apply(*self._owner, name, checked))
            elif kind is _Triple:
                field = triple = _Triple()
                for at, line in enumerate(triple.parts):
                    line.setAccessibleName(f"{name} {'xyz'[at]}")
                    line.editingFinished.connect(partial(self._commit, name, line, at))
            else:
                field = line = QLineEdit()
                line.editingFinished.connect(partial(self._commit, name, line, 0))
            field.setAccessibleName(name)
            self.fields[name] = field
            self.add_row(name, field, meanings.get(name, ""))

    def _show_value(self, terms: AppTerms, name: str, value: Value, is_other: bool) -> None:
        field = self.fields[name]
        if isinstance(field, QLabel):
            field.setText(_short(terms, name, value))
        elif isinstance(field, Choice):
            values = self._choices[name] = list(dict.fromkeys([*terms.constants[name], value]))
            set_items(field, [_short(terms, name, each) for each in values], values.index(value))
        elif isinstance(field, QCheckBox):
            field.setChecked(bool(value))
        elif isinstance(field, QLineEdit):
            _show_text(field, value_code(terms, name, value), is_other)
        elif isinstance(field, _Triple) and isinstance(value, tuple):
            for line, number in zip(field.parts, value, strict=True):
                _show_text(line, f"{number:.6g}", is_other)

    def _choose(self, name: str, at: int) -> None:
        self._apply(*self._owner, name, self._choices[name][at])

    def _commit(self, name: str, field: QLineEdit, at: int) -> None:
        if field.isModified():
            field.setModified(False)
            try:
                number, old = parse_number(field.text(), QLocale()), self._values[name]
            except EditError as error:
                field.setText(field.property("shown"))
                return self._refuse(str(error))
            # The next of three numbers may be typed before the program has told of this one.
            value = self._values[name] = (*old[:at], number, *old[at + 1 :]) if isinstance(old, tuple) else number
            self._apply(*self._owner, name, value)


def _show_text(field: QLineEdit, text: str, is_other: bool) -> None:
    """What is being typed stays, unless it was meant for another object."""
    field.setProperty("shown", text)
    if is_other or (not field.isModified() and text != field.text()):
        field.setText(text)
        field.setCursorPosition(0)
