"""Every declaration, for the docs' table and for looking a code up."""

from metersift.findings import (
    Kind,
    bills,
    deliveries,
    field,
    queue,
    reading,
    rows,
    training,
    wholeness,
)

# In the order that the docs list them. A code that has several wordings comes several times.
BY_SUBJECT: dict[str, list[Kind]] = {
    subject: [each for each in vars(module).values() if isinstance(each, Kind)]
    for subject, module in {
        "Reading a file": reading,
        "Rows": rows,
        "Bills": bills,
        "Deliveries": deliveries,
        "Field work": field,
        "Parts and repeats": wholeness,
        "Training": training,
        "Queues": queue,
    }.items()
}
DECLARATIONS = [kind for kinds in BY_SUBJECT.values() for kind in kinds]
BY_CODE = {kind.code: kind for kind in reversed(DECLARATIONS)}

# What `--override` cannot accept: a file that gives nothing, or a network that cannot balance.
_FINAL = {"unreadable_file", "unknown_outcome", "no_rows", "network_loop"}
OVERRIDABLE = {
    kind.code
    for kind in BY_SUBJECT["Rows"] + BY_SUBJECT["Deliveries"] + BY_SUBJECT["Parts and repeats"]
    if kind.severity == "critical"
} - _FINAL
