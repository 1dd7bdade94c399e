"""The rules agree with the stages that the tasks declare."""

import re

import pytest
from studies import ROOT

from lingauge.cli.run import _TARGETS_HELP
from lingauge.tasks.registry import TASKS
from lingauge.tasks.reporting.payloads import EXPORT_ANALYSIS
from lingauge.workflow.targets import EXPORTS_BY_TARGET

RULE_FILES = (ROOT / "Snakefile", *(ROOT / "workflow/rules").glob("*.smk"))
RULE_PATTERN = re.compile(r"^(?:rule|checkpoint) (\w+):\n((?: .*\n)+)", re.MULTILINE)
RULES = dict(RULE_PATTERN.findall("".join(file.read_text(encoding="utf-8") for file in RULE_FILES)))
EXPORTS = [EXPORT_ANALYSIS, *(export for task in TASKS for export in task.exports)]


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: export.rule)
def test_rule_declares_every_table_of_its_export(export):
    declared_tables = re.findall(r'(?:get_table_files\("|"results/tables/)(\w+)', RULES[export.rule])
    assert sorted(declared_tables) == sorted(table.name for table in export.tables)


@pytest.mark.parametrize("target", EXPORTS_BY_TARGET)
def test_every_target_has_a_rule_and_is_in_the_help(target):
    assert f'build_target_inputs("{target}")' in RULES[target]
    assert target in re.findall(r"\w+", _TARGETS_HELP)
