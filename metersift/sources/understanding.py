"""How a file was read, for people."""

from metersift.sources.channels import MEASURES
from metersift.sources.preview import Preview
from metersift.sources.spelling import energy_columns

_FIRST = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def understanding_of(preview: Preview) -> dict[str, str]:
    layout, spelling, clock = preview.layout, preview.spelling, preview.clock
    facts = {"format": preview.grid.description}
    facts |= {ours: layout.title(ours) for ours in (*layout.columns, *layout.fixed)}
    for channel in layout.channels[1:]:
        for ours in filter(channel.columns.__contains__, MEASURES):
            name = channel.band if channel.direction == "import" else f"export {channel.band}"
            titles = (layout.header[at] for at in channel.columns[ours])
            facts[f"{ours}, {name.strip()}"] = " + ".join(titles)
    if layout.months:
        first, last = (layout.header[at] for at in (min(layout.months), max(layout.months)))
        facts["one column a month"] = f"{first} to {last}"
    if clock:
        edge = "end" if clock.marks_end else "start"
        stamps = f"stamped at their {edge}, summed" if layout.has("kwh") else "one read kept"
        facts["intervals"] = f"{clock.minutes} minutes, {stamps} by day"
        facts["time zone"] = spelling.timezone or "as written"
    if layout.is_daily:
        facts["intervals"] = "a row is the day that it names"
    if energy_columns(layout) and not layout.has("unit"):
        facts["unit"] = spelling.unit
    if spelling.decimal:
        facts["numbers"] = f"decimal {spelling.decimal}"
    if spelling.date_order:
        facts["dates"] = _FIRST[spelling.date_order]
    if others := ", ".join(layout.header[at] for at in layout.unused):
        facts["attributes" if preview.declaration.keeps_attributes else "not used"] = others
    return facts
