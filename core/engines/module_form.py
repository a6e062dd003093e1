"""How generated code finds objects and materials in a model that an engine's loader has loaded."""

from typing import Literal, NamedTuple

# "order": by its place among the model's meshes, one for each primitive, in the order of the file's tree.
# "path": by its index among the children at each level.
# "extras": by the settings in its extras, which the loader keeps.
# "name": by its name, which the loader leaves as it is.
ObjectsBy = Literal["order", "path", "extras"]
MaterialsBy = Literal["order", "extras", "name"]


class ModuleForm(NamedTuple):
    language: str
    templates: tuple[str, ...]  # Files in resources/settings, which are joined.
    objects_by: ObjectsBy = "order"
    materials_by: MaterialsBy = "order"
    loads_all_scenes: bool = False  # Otherwise the model is the file's default scene.
    skins_follow_children: bool = False  # Whether a skinned node's meshes are made after those of its children.
