"""How the network's energy is balanced."""

from metersift.settings.validation import Section


class BalanceSettings(Section):
    pass
