"""A recipe: every choice that makes a model, as a YAML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from metersift.common.errors import UsageError, did_you_mean
from metersift.settings.validation import CONF, Section, merged, read_yaml, validated

# The keys of `features.groups.GROUPS`, which is too slow to import with the settings.
GROUP_NAMES = (
    "shape",
    "changes",
    "peers",
    "history",
    "events",
    "signals",
    "inspections",
    "neighbourhood",
    "attributes",
    "own",
)


def _known_group(name: str) -> str:
    if name not in GROUP_NAMES:
        raise UsageError(f"There is no feature group '{name}'.", did_you_mean(name, GROUP_NAMES))
    return name


def _function_name(text: str) -> str:
    module, _, function = text.partition(":")
    if not all(word.isidentifier() for word in [*module.split("."), function]):
        raise ValueError("write it as module:function, such as my_features:night_share")
    return text


Group = Annotated[str, AfterValidator(_known_group)]
FunctionName = Annotated[str, AfterValidator(_function_name)]
Representation = Literal["consumption", "consumption_differences", "daily", "daily_differences"]
Normalisation = Literal["none", "feature", "customer"]
Index = Literal[
    "profile",
    "profile_by_type",
    "changes_1",
    "changes_2",
    "changes_3",
    "changes_4",
    "changes_5",
    "changes_6",
]
Filter = Literal["one_a_customer", "not_all_zero", "whole_history", "abrupt_frauds"]
Bound = Literal["last", "before_last", "highest", "lowest", "range"]
Grid = Annotated[list[PositiveFloat], Field(min_length=1)]

# (rows used unless the recipe says otherwise, the most that it may ask for)
EXACT_SOLVER_ROWS = {
    "smo": (2000, 10_000),
    "least_squares": (1000, 5000),
    "active_set": (300, 1000),
    "interior_point": (300, 1000),
    "genetic": (400, 1000),
}


class KernelChoice(Section):
    name: Literal[
        "linear",
        "quadratic",
        "polynomial",
        "rbf",
        "laplace",
        "sigmoid",
        "fourier",
        "spline",
        "infinite_spline",
    ] = "rbf"
    degree: Annotated[int, Field(ge=1, le=8)] = 3
    coef0: float = 1.0
    order: Annotated[int, Field(ge=1, le=10)] = 1
    knots: Annotated[int, Field(ge=1, le=100)] = 3


class SolverChoice(Section):
    name: Literal[
        "low_rank", "smo", "least_squares", "active_set", "interior_point", "genetic", "boosting"
    ] = "smo"
    max_rows: Annotated[int, Field(ge=20)] | None = None
    max_steps: PositiveInt = 100_000
    rank: Annotated[int, Field(ge=1, le=3000)] = 600

    @property
    def row_cap(self) -> int | None:
        if self.max_rows or self.name not in EXACT_SOLVER_ROWS:
            return self.max_rows
        usual, _most = EXACT_SOLVER_ROWS[self.name]
        return usual


class SearchChoice(Section):
    name: Literal[
        "grid", "halving", "training_set_grid", "fisher", "genetic", "genetic_dual", "none"
    ] = "grid"
    metric: Literal[
        "ranking", "roc_auc", "average_precision", "accuracy", "balanced_accuracy", "hit_rate"
    ] = "ranking"
    folds: Annotated[int, Field(ge=2, le=10)] | Literal["leave_one_out"] = 5
    C: Grid | None = None
    gamma: Grid | None = None
    population: Annotated[int, Field(ge=4)] = 12
    generations: PositiveInt = 8


class PostFilterChoice(Section):
    """Bounds in kWh a day. Those not given are fitted."""

    enabled: bool = False
    at_least: dict[Bound, float] = {}
    at_most: dict[Bound, float] = {}


class Recipe(Section):
    name: str
    description: str = ""
    groups: list[Group] = []
    representation: Representation | None = None
    normalisation: Normalisation = "feature"
    indices: list[Index] = []
    changes_on: Literal["consumption", "representation"] = "consumption"
    credit_rating: bool = False
    filters: list[Filter] = []
    classes: Literal[2, 4] = 2
    multiclass: Literal["ovo", "ova"] = "ovo"
    class_weight: Literal["balanced", "softened", "nagi", "none"] = "balanced"
    kernel: KernelChoice = KernelChoice()
    solver: SolverChoice = SolverChoice()
    blend: Annotated[float, Field(ge=0, lt=1)] = 0
    search: SearchChoice = SearchChoice()
    post_filter: PostFilterChoice = PostFilterChoice()
    functions: list[FunctionName] = []

    @property
    def is_svm(self) -> bool:
        """Otherwise it is trees alone, with no kernel, C or gamma."""
        return self.solver.name != "boosting"

    @property
    def feature_groups(self) -> list[str]:
        """The groups named, and `own`, which holds what the recipe's functions give."""
        return [*self.groups, "own"] if self.functions else self.groups

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        solver, search = self.solver.name, self.search
        most_rows = EXACT_SOLVER_ROWS.get(solver, (0, float("inf")))[1]
        leaves_one_out = search.folds == "leave_one_out"
        learns_labels = "attributes" in self.groups or any("profile" in i for i in self.indices)
        conflicts = {
            "name a representation or some groups": not (
                self.representation or self.feature_groups
            ),
            "the group own needs functions": "own" in self.groups and not self.functions,
            "functions names one twice": len(set(self.functions)) < len(self.functions),
            "indices need a representation": bool(self.indices) and not self.representation,
            f"{solver} takes at most {most_rows} rows": (self.solver.max_rows or 0) > most_rows,
            "boosting takes search.name none": solver == "boosting" and search.name != "none",
            "genetic_dual takes two classes": search.name == "genetic_dual" and self.classes != 2,
            "leave_one_out needs the least_squares solver, and a search other than halving": (
                leaves_one_out and (solver != "least_squares" or search.name == "halving")
            ),
            "leave_one_out cannot refit attributes or profile indices, which learn from outcomes": (
                leaves_one_out and learns_labels
            ),
        }
        for message, holds in conflicts.items():
            if holds:
                raise ValueError(message)
        return self

    def changed(self, **changes: Any) -> "Recipe":
        return _recipe(merged([self.model_dump(), _spelt_out(changes)]))


def recipe_files(workspace: Path | None) -> dict[str, Any]:
    """Packaged recipes, and the workspace's own, which win where names are the same."""
    own = sorted((workspace / "recipes").glob("*.y*ml")) if workspace else []
    paths = [path for path in (CONF / "recipes").iterdir() if path.name.endswith(".yaml")]
    return {path.name.rpartition(".")[0]: path for path in [*paths, *own]}


def load_recipe(name: str, workspace: Path | None = None) -> Recipe:
    known = recipe_files(workspace)
    layers: list[dict[str, Any]] = []
    wanted: str | None = name
    while wanted:
        # A recipe that has been read gives way to the packaged one, which it may then extend.
        path = known.pop(wanted, None) or recipe_files(None).get(wanted)
        if path is None or len(layers) > 10:
            raise UsageError(f"There is no recipe '{wanted}'.", did_you_mean(wanted, known))
        layers.insert(0, _spelt_out(read_yaml(path)))
        wanted = str(layers[0].pop("extends", ""))
    return _recipe(merged([*layers, {"name": name}]))


def _spelt_out(values: dict[str, Any]) -> dict[str, Any]:
    """`kernel: rbf` is short for `kernel: {name: rbf}`."""
    short = [key for key in ("kernel", "solver", "search") if isinstance(values.get(key), str)]
    return values | {key: {"name": values[key]} for key in short}


def _recipe(values: dict[str, Any]) -> Recipe:
    return validated(Recipe, values, "recipe key")
