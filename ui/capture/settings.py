"""The inspector's form for the settings of an app's object or material. An edit goes to the running page."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit, QWidget

from okeditor.core.capture.changes import value_code
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.record import Thing
from okeditor.core.engines.app_terms import AppTerms, Value
from okeditor.core.errors import EditError
from okeditor.ui.inspector.fields import Choice, Section, parse_number
from okeditor.ui.widgets.basic import label, set_items

# It takes the ids of the object and of any material, the setting's name, and its value.
Apply = Callable[[int, int | None, str, Value], None]


def _kind(terms: AppTerms, name: str, value: Value) -> type:
    return Choice if name in terms.constants else QCheckBox if isinstance(value, bool) else QLineEdit


def _short(terms: AppTerms, name: str, value: Value) -> str:
    """Leaves the namespace off a constant, as in FrontSide."""
    code = value_code(terms, name, value)
    return code.rpartition(".")[2] if value in terms.constants.get(name, ()) else code


class SettingsForm(Section):
    """The page says which settings there are, so the fields are made anew whenever those differ.

    Values that cannot be changed are plain text, which is easier to read than a greyed-out field.
    """

    def __init__(self, apply: Apply, refuse: Callable[[str], None]) -> None:
        super().__init__("")
        self._apply, self._refuse = apply, refuse
        self._owner: tuple[int, int | None] = -1, None
        self._kinds: dict[str, type] = {}
        self._texts: dict[str, str] = {}
        self._choices: dict[str, list[Value]] = {}
        self.fields: dict[str, QWidget] = {}

    def show_thing(self, tree: Hierarchy, object_id: int, thing: Thing, is_editable: bool) -> None:
        assert tree.engine and tree.terms
        terms, owner = tree.terms, (object_id, None if thing.id == object_id else thing.id)
        kinds = {name: _kind(terms, name, value) if is_editable else QLabel for name, value in thing.settings.items()}
        if kinds != self._kinds:
            self._make_fields(kinds, {each.name: each.meaning for each in tree.engine.settings})
        is_other, self._owner = owner != self._owner, owner
        for name in self.fields:
            self._show_value(terms, name, thing.settings[name], is_other)

    def _make_fields(self, kinds: dict[str, type], meanings: dict[str, str]) -> None:
        for field in self.fields.values():
            field.blockSignals(True)  # A field that loses the focus as it goes would commit its text.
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
            else:
                field = line = QLineEdit()
                line.editingFinished.connect(partial(self._commit, name, line))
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
            text = self._texts[name] = value_code(terms, name, value)
            # What is being typed stays, unless it was meant for another object.
            if is_other or (not field.isModified() and text != field.text()):
                field.setText(text)
                field.setCursorPosition(0)

    def _choose(self, name: str, at: int) -> None:
        self._apply(*self._owner, name, self._choices[name][at])

    def _commit(self, name: str, field: QLineEdit) -> None:
        if field.isModified():
            field.setModified(False)
            try:
                self._apply(*self._owner, name, parse_number(field.text(), QLocale()))
            except EditError as error:
                field.setText(self._texts[name])
                self._refuse(str(error))
