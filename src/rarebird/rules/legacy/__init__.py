"""Reading, relaxing and evaluating the hand-tuned rules that Osprey replaced (section 3.1, figure 3)."""

from rarebird.rules.legacy.engine import LegacyEngine
from rarebird.rules.legacy.groups import RuleGroup, read_legacy_rules, relax_rules

__all__ = ["LegacyEngine", "RuleGroup", "read_legacy_rules", "relax_rules"]
