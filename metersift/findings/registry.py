"""Every declaration, for the docs' table and for looking a code up."""

from metersift.findings import Kind, queue, reading, rows

# In the order that the docs list them. A variant follows the first declaration of its code.
BY_SUBJECT: dict[str, list[Kind]] = {
    subject: [each for each in vars(module).values() if isinstance(each, Kind)]
    for subject, module in {
        "Reading a file": reading,
        "Rows": rows,
        "Queues": queue,
    }.items()
}
DECLARATIONS = [kind for kinds in BY_SUBJECT.values() for kind in kinds]
BY_CODE = {kind.code: kind for kind in reversed(DECLARATIONS)}
